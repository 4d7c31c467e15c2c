def test_lint_names_a_plug_in_s_wrong_fact_and_its_line(site):
    facts = {"abilities": ["network"], "thread_save": True}
    site.script("acme", tags=["mlperf-backend"], sealed=True, offers=True, facts=facts)
    (path,) = site.root.rglob("acme/meta.yaml")
    line = next(n for n, text in enumerate(path.read_text().split("\n"), 1) if "_save" in text)
    said = site.mlc("lint", "script", "acme", code=1).stdout
    assert f"{path}:{line}: `facts` has no key" in said and "thread_safe" in said


def test_lint_checks_the_facts_that_name_a_backend_or_a_build(site):
    def add(name, kind, facts, **more):
        site.script(name, tags=[f"mlperf-{kind}"], sealed=True, offers=True, facts=facts, **more)

    task = {"task.py": "def open_task(workload): ...\ndef judge(workload, log): ...\n"}
    add("card", "device", {"build": "cudda"})
    add("harness", "implementation", {"command": ["sh"], "backend": "onxruntime"})
    add("sums", "benchmark", {"ability": "network", "default_backend": "torhc"}, files=task)
    add("fine", "implementation", {"command": ["sh"], "backend": "onnxruntime"})
    said = site.mlc("lint", "script", code=1).stdout
    for key in ("build", "backend", "default_backend"):
        assert said.count(f"`facts.{key}` must be one of") == 1
