const filter = document.getElementById("filter");
filter.parentElement.hidden = false;
filter.addEventListener("input", () => {
  const words = filter.value.toLowerCase().split(/\s+/);
  for (const item of document.querySelectorAll("section .card, section > .scroll tbody tr")) {
    const content = item.textContent.toLowerCase();
    item.hidden = !words.every((word) => content.includes(word));
  }
});
