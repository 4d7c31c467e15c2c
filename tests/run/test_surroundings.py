"""What a step finds around it, and requests that are wrongly shaped."""

import pytest


def test_offline_outlasts_a_hook(site):
    hook = """
        import os
        def preprocess(i):
            i["env"]["SEEN"] = os.environ.get("PIP_NO_INDEX")
            return {"return": 0}
    """
    site.script("app", 'echo "$SEEN $PIP_NO_INDEX" >> "$TRACE"', hook)
    site.run("t,app", "--offline")
    assert site.trace() == ["1 1"]


def test_a_sealed_run_file_has_an_empty_folder_to_itself(site):
    site.script("app", 'echo "[$(ls -A)]" >> "$TRACE"; rm -f ./*', sealed=True, cache=True)
    site.run("t,app")
    assert site.trace() == ["[]"]


def test_clean_output_files_go_on_a_hit_too(site):
    site.script("lib", cache=True, clean_output_files=["out.txt"])
    site.run("t,lib")
    (site.cwd / "out.txt").touch()
    site.run("t,lib", "--dry_run")
    assert (site.cwd / "out.txt").exists()
    site.run("t,lib")
    assert not (site.cwd / "out.txt").exists()


@pytest.mark.parametrize("flag", ["--adr.lib.env=X", "--ad.lib.skip_if_env", "--lock,=a,b"])
def test_a_wrongly_shaped_flag_is_bad_usage(site, flag):
    site.script("lib")
    site.script("app", deps=[{"tags": "t,lib", "names": ["lib"]}])
    assert "hint: write" in site.run("t,app", flag, code=2).stderr
