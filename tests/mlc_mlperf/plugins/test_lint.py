def test_lint_names_a_plug_in_s_wrong_fact_and_its_line(site):
    facts = {"abilities": ["network"], "thread_save": True}
    site.script("acme", tags=["mlperf-backend"], sealed=True, offers=True, facts=facts)
    (path,) = site.root.rglob("acme/meta.yaml")
    line = next(n for n, text in enumerate(path.read_text().split("\n"), 1) if "_save" in text)
    said = site.mlc("lint", "script", "acme", code=1).stdout
    assert f"{path}:{line}: `facts` has no key" in said and "thread_safe" in said
