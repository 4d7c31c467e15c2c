"""Builds and renewals, killed before each thing that they do to the disk."""

import itertools
import os
import signal
import sys
from pathlib import Path

import pytest

from mlc_cache.builds import Build
from mlc_cache.files import write_atomic
from mlc_cache.locks import FileLock, UseLocks
from mlc_cache.store import Store

# Python warns of any fork in a process that has threads, as pytest's workers do.
pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")

DISK_EVENTS = {"open", "os.mkdir", "os.remove", "os.rename", "os.rmdir", "fcntl.flock"}


def open_store(root):
    return Store(str(root / "cache"), str(root / "locks"))


def entries(store):
    return store.entries_of("lib", "1", lambda entry: True)


def build(root, text, keep_files=False):
    store = open_store(root)
    with Build(store, "a test") as building:
        building.lock("request", "lib")
        if found := entries(store):
            folder = building.renew(found[0], keep_files=keep_files)
        else:
            folder = building.begin("lib", resume=keep_files)
        for name in ("one", "two"):
            Path(folder, name).write_text(text)
        meta = {"tags": [], "associated_script_item": "lib, 1", "associated_script_item_uid": "1"}
        building.finish({**meta, "mlcrun": {}}, {"new_env": {"TEXT": text}})
    store.uses.release_all()


def killed_at(moment, action):
    """Whether `action`, in a process of its own, got as far as that moment."""
    if pid := os.fork():
        status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        assert status in (0, -signal.SIGKILL)
        return status != 0
    count = itertools.count()

    def kill(event, _):
        if event in DISK_EVENTS and next(count) == moment:
            os.kill(os.getpid(), signal.SIGKILL)

    try:
        sys.addaudithook(kill)
        action()
        os._exit(0)
    finally:
        os._exit(1)


def served(root):
    """What each entry says, where its exports and both of its files agree."""
    texts = []
    for entry in entries(open_store(root)):
        texts.append(entry.stored["new_env"]["TEXT"])
        assert {Path(entry.path, name).read_text() for name in ("one", "two")} == {texts[-1]}
    return tuple(texts)


@pytest.mark.parametrize("keep_files", [False, True])
@pytest.mark.parametrize("before", [(), ("old",)], ids=["build", "renew"])
def test_a_kill_at_any_moment_leaves_the_old_or_the_new(tmp_path, before, keep_files):
    outcomes = set()
    for moment in itertools.count():
        root = tmp_path / str(moment)
        for text in before:
            build(root, text)
        if not killed_at(moment, lambda root=root: build(root, "new", keep_files)):
            break
        outcomes.add(served(root))
        build(root, "next", keep_files)
        assert served(root) == ("next",)
        assert len(list((root / "cache").glob("[!.]*"))) == 1
    assert outcomes == {before, ("new",)}


def test_an_entry_that_was_removed_during_the_wait_is_renewed_from_nothing(tmp_path):
    build(tmp_path, "old")
    store = open_store(tmp_path)
    (entry,) = entries(store)
    store.discard(entry.path)
    with Build(store, "a test") as building:
        assert os.listdir(building.renew(entry, keep_files=True)) == []


def test_an_entry_that_changed_since_it_was_read_is_not_used(tmp_path):
    build(tmp_path, "old")
    store = open_store(tmp_path)
    (entry,) = entries(store)
    build(tmp_path, "new")
    assert not store.use(entry)


@pytest.mark.parametrize(("resume", "found"), [(True, ["part"]), (False, [])])
def test_only_a_resumed_build_finds_a_killed_ones_files(tmp_path, resume, found):
    def begin(building):
        building.lock("request", "lib")
        return building.begin("lib", resume=resume)

    def die_halfway():
        Path(begin(Build(open_store(tmp_path), "a test")), "part").touch()
        os.kill(os.getpid(), signal.SIGKILL)

    assert killed_at(-1, die_halfway)
    with Build(open_store(tmp_path), "a test") as building:
        assert os.listdir(begin(building)) == found


def test_a_wait_for_an_entrys_user_holds_up_no_other_user(tmp_path):
    path = str(tmp_path / "entries")

    def never(_holder):
        raise AssertionError("had to wait")

    def meanwhile(holder):
        assert holder == 30
        assert not killed_at(-1, lambda: UseLocks(path, 10).share("lib", never))
        raise TimeoutError

    def renew():
        with pytest.raises(TimeoutError):
            UseLocks(path, 20).exclude_others("lib", meanwhile)

    user = UseLocks(path, 30)
    user.share("lib", never)
    assert not killed_at(-1, renew)
    user.release_all()


def test_a_namesake_in_another_repo_has_entries_of_its_own(tmp_path):
    build(tmp_path, "old")
    assert open_store(tmp_path).entries_of("lib", "2", lambda entry: True) == []


@pytest.mark.parametrize("text", ['{"new_env": []}', "[]", "null", "{}"])
def test_exports_of_the_wrong_shape_are_no_entry(tmp_path, text):
    build(tmp_path, "old")
    (path,) = tmp_path.glob("cache/*/mlc-cached-state.json")
    path.write_text(text)
    assert served(tmp_path) == ()


def test_a_lock_that_was_deleted_during_the_wait_is_taken_afresh(tmp_path):
    path = tmp_path / "lock"
    first = FileLock(str(path)).acquire()
    with FileLock(str(path)).acquire(lambda _: first.release(delete=True)) as second:
        assert os.fstat(second.fd).st_ino == path.stat().st_ino


def test_a_failed_write_names_its_file_and_leaves_no_draft(tmp_path):
    (tmp_path / "taken").mkdir()
    with pytest.raises(IsADirectoryError) as failure:
        write_atomic(tmp_path / "taken", "text")
    assert failure.value.filename == str(tmp_path / "taken")
    assert os.listdir(tmp_path) == ["taken"]
