"""`list`, `find`, `show`, `add`, `cp`, `mv`, `rm` and `doc script`."""

from __future__ import annotations

import os
from pathlib import Path

from mlc.catalog import authoring, manual
from mlc.catalog.catalog import Catalog
from mlc.catalog.registering import one_repo
from mlc.catalog.repos import BUILTIN, Repo, load_repos
from mlc.catalog.script import Script
from mlc.cli.parse.call import Call
from mlc.cli.render.listing import (
    Item,
    Result,
    answer,
    confirm,
    count,
    facts,
    nothing_found,
    subject,
    table,
    text_flag,
)
from mlc.cli.render.public_meta import public_meta
from mlc.errors import Error, NotFound, UsageError, did_you_mean
from mlc.resolve.deps import DEP_LISTS
from mlc.resolve.tags import parse_tags
from mlc.resolve.values import split_commas
from mlc_cache.drafts import Draft
from mlc_cache.files import write_atomic

TEMPLATE_TAGS = "template,generic"
# mlcflow's READMEs say the same, so they are replaced too.
GENERATED = "is automatically generated"


def script_item(script: Script, **more: object) -> Item:
    fields = {"alias": script.alias, "uid": script.uid, "tags": script.tags}
    fields |= {"repo": script.repo.alias, "problem": script.problem}
    return Item(script.path, script.meta, script.repo, **fields, **more)


def search(call: Call, catalog: Catalog, text: str) -> list[Script]:
    """Find the scripts that `[REPO:]NAME` or some tags name, narrowed by `--repo`."""
    repo_name = text_flag(call, "repo")
    prefix, colon, rest = text.partition(":")
    if colon and "," not in prefix:
        repo_name, text = prefix, rest
    repo = one_repo(call.home, repo_name) if repo_name else None
    for script in catalog.hidden_matching(parse_tags(text), repo.alias if repo else "")[:3]:
        call.say(f"warning: {catalog.hiding(script)}")
    return [s for s in catalog.search(text) if not repo or s.repo.path == repo.path]


def some_scripts(call: Call, catalog: Catalog, text: str) -> list[Script]:
    """Like `search`, but raise if there is none."""
    if scripts := search(call, catalog, text):
        return scripts
    if hint := did_you_mean(text, (script.alias for script in catalog.scripts)):
        raise NotFound(f"no script is named `{text}`", hint=hint)
    catalog.candidates(parse_tags(text), text_flag(call, "repo"))
    raise NotFound(f"no script is named `{text}`", hint="`mlc list script` lists them")


def _one_script(call: Call, catalog: Catalog, text: str) -> Script:
    scripts = some_scripts(call, catalog, text)
    scripts = [script for script in scripts if not script.repo.builtin] or scripts
    if len(scripts) > 1:
        raise Error(
            f"`{text}` names {len(scripts)} scripts",
            hint="give one as REPO:ALIAS",
            details=[f"{script.repo.alias}:{script.alias}" for script in scripts[:10]],
        )
    return scripts[0]


def list_scripts(call: Call) -> Result:
    text = subject(call, "tags")
    scripts = search(call, Catalog(call.home), text)
    if not scripts:
        return nothing_found(call, "script", text)
    scripts.sort(key=lambda script: (script.alias, script.repo.builtin))
    rows = [
        (s.alias + " (broken)" * bool(s.problem), s.repo.alias, ",".join(s.tags)) for s in scripts
    ]
    return answer(call, [script_item(s) for s in scripts], table(("ALIAS", "REPO", "TAGS"), rows))


def find(call: Call) -> Result:
    text = subject(call, "tags", needed="" if call.from_api else "TAGS")
    scripts = search(call, Catalog(call.home), text)
    if not scripts:
        return nothing_found(call, "script", text)
    return answer(call, [script_item(s) for s in scripts], "\n".join(s.path for s in scripts))


def show(call: Call) -> Result:
    text = subject(call, "tags", needed="TAGS")
    scripts = search(call, Catalog(call.home), text)
    if not scripts:
        return nothing_found(call, "script", text)
    items = [script_item(s, meta=s.meta if call.from_api else public_meta(s)) for s in scripts]
    return answer(call, items, "\n\n".join(map(_page, scripts)))


def _page(script: Script) -> str:
    meta = {} if script.problem else script.meta
    return facts(
        script.alias,
        {
            "problem": script.problem,
            "name": meta.get("name"),
            "uid": script.uid,
            "repo": script.repo.alias,
            "path": script.path,
            "extended by": [path for path, _ in script.extensions],
            "tags": ",".join(script.tags),
            "kind": ", ".join(key for key in ("sealed", "cache", "probe") if meta.get(key)),
            "flags": " ".join(f"--{flag.name}" for flag in manual.flags_of(meta)),
            "variations": " ".join(f"_{v.name}" for v in manual.variations_of(meta)),
            "versions": " ".join(meta.get("versions") or ()),
            **{key: [dep.get("tags") for dep in meta.get(key) or ()] for key in DEP_LISTS},
            "exports": " ".join(meta.get("new_env_keys") or ()),
            "state": " ".join(meta.get("new_state_keys") or ()),
        },
    )


def add(call: Call) -> Result:
    name, catalog = subject(call, needed="[REPO:]NAME"), Catalog(call.home)
    template = _one_script(call, catalog, text_flag(call, "template_tags") or TEMPLATE_TAGS)
    return _copy(call, template, name, catalog.repos[0])


def copy(call: Call) -> Result:
    script, name = _source_and_name(call)
    return _copy(call, script, name, Repo(call.home.local) if script.repo.builtin else script.repo)


def _copy(call: Call, script: Script, name: str, default_repo: Repo) -> Result:
    script.check_usable()
    target = _destination(call, name, default_repo, script)
    # A copy with the original's tags would compete with it for every request.
    tags = _new_tags(call) or [target.name]
    offers = script.own_meta.get("offers")
    if offers:
        # Callers find an offer by its tags, so it keeps those that they look for.
        tags = list(dict.fromkeys([*tags, *Catalog(call.home).tags_drawn_on(script)]))
    changes = {"alias": target.name, "uid": authoring.new_uid(), "tags": tags}
    renamed = authoring.renamed_offers(offers, target.name)
    authoring.copy_script(Path(script.meta_path), target, {**changes, **renamed})
    return _made(call, script, target, "copied")


def move(call: Call) -> Result:
    script, name = _source_and_name(call)
    _check_changeable(script)
    script.check_usable()
    if name != script.alias and any(name == repo.alias for repo in load_repos(call.home)):
        call.say(f"warning: this renames the script; to move it to that repo, write `{name}:`")
    target = _destination(call, name, script.repo, script)
    tags = {"tags": _new_tags(call)} if _new_tags(call) else {}
    authoring.copy_script(Path(script.meta_path), target, {"alias": target.name, **tags})
    _delete(script)
    return _made(call, script, target, "moved")


def _new_tags(call: Call) -> list[str]:
    tags = split_commas(text_flag(call, "tags", "new_tags"))
    for tag in tags:
        if tag[0] in "_-":
            raise UsageError(
                f"`{tag}` cannot be a tag", hint="`_` and `-` mark a request's options"
            )
    return tags


def _source_and_name(call: Call) -> tuple[Script, str]:
    source, name = text_flag(call, "src", "src_tags"), text_flag(call, "dest")
    words = list(filter(None, [source, *call.words, name]))
    if len(words) != 2:
        hint = f"write `mlc {call.action} script SOURCE [REPO:]NAME`"
        raise UsageError(f"`mlc {call.action} script` takes a script and a new name", hint=hint)
    return _one_script(call, Catalog(call.home), words[0]), words[1]


def _destination(call: Call, text: str, default_repo: Repo, source: Script) -> Path:
    repo_name, _, name = text.rpartition(":")
    repo = one_repo(call.home, repo_name) if repo_name else default_repo
    if repo.builtin:
        raise Error(f"`{BUILTIN}` is part of mlcrun", hint=f"put the script in `local:{name}`")
    name = name or source.alias
    authoring.check_name(name)
    return Path(repo.scripts_path, name)


def _made(call: Call, source: Script, target: Path, verb: str) -> Result:
    catalog = Catalog(call.home)
    made = next(script for script in catalog.scripts if script.path == str(target))
    flag = catalog.flag_that_chooses(made)
    use = (
        f"choose it with `{flag}`"
        if flag
        else f"run it with `mlcr {','.join(made.tags) or made.uid}`"
    )
    call.say(f"{verb} `{source.alias}` to `{made.repo.alias}:{made.alias}`; {use}")
    item = script_item(made)
    return answer(call, [item], made.path, src=script_item(source), dest=item)


def _check_changeable(script: Script) -> None:
    if script.repo.builtin:
        raise Error(
            f"`{script.alias}` is part of mlcrun",
            hint=f"change a copy: `mlc cp script {script.alias} local:NAME`",
        )


def _delete(script: Script) -> None:
    """Delete a script. It is first renamed to a hidden name, so that it disappears at once."""
    with Draft(script.repo.scripts_path) as trash:
        os.rename(script.path, trash)


def remove(call: Call) -> Result:
    text = subject(call, "tags", needed="NAME")
    name = text.rpartition(":")[2]
    if not parse_tags(name).tags:
        raise UsageError(f"`{text}` names no script", hint="give its alias or its tags")
    found = search(call, Catalog(call.home), text)
    if "," not in name and "tags" not in call.flags:
        # One bare word is too easily a tag of some other script.
        found = [script for script in found if name in (script.alias, script.uid)]
    if not found:
        return nothing_found(call, "script", text)
    scripts = [script for script in found if not script.repo.builtin]
    _check_changeable((scripts or found)[0])
    if len(scripts) > 1 and not text_flag(call, "tags"):
        _one_script(call, Catalog(call.home), text)
    confirm(call, f"delete {count(len(scripts), 'script')}", (script.path for script in scripts))
    items = [script_item(script) for script in scripts]
    for script in scripts:
        _delete(script)
    return answer(call, items, "\n".join(f"removed {script.path}" for script in scripts))


def document(call: Call) -> Result:
    text = subject(call, "tags", needed="" if call.switch("all") else "TAGS")
    found = some_scripts(call, Catalog(call.home), text)
    scripts = [script for script in found if not script.repo.builtin] or found
    pages = {script: _readme(script) for script in scripts}
    if call.switch("print") or scripts[0].repo.builtin:
        items = [script_item(script, readme="", text=page) for script, page in pages.items()]
        return answer(call, items, "\n".join(pages.values()).rstrip())
    files = {script: Path(script.path, "README.md") for script in scripts}
    kept = [
        str(f) for f in files.values() if f.exists() and GENERATED.encode() not in f.read_bytes()
    ]
    if kept and not call.switch("force", "f"):
        raise Error(
            "a README that someone wrote would be lost",
            hint="rename it to info.md, which the new one includes, or add `-f`",
            details=kept[:10],
        )
    for script, file in files.items():
        write_atomic(file, pages[script])
    items = [script_item(s, readme=str(file), text=pages[s]) for s, file in files.items()]
    return answer(call, items, "\n".join(map(str, files.values())))


def _readme(script: Script) -> str:
    script.check_usable()
    info = Path(script.path, "info.md")
    parts = [
        f"# {script.alias}",
        f"This page {GENERATED} by `mlc doc script`, from meta.yaml and info.md.",
        info.read_text("utf-8-sig", "surrogateescape").strip() if info.is_file() else "",
        manual.markdown(script, public_meta(script)),
    ]
    return "\n\n".join(filter(None, parts))
