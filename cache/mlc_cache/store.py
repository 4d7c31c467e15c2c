"""The folder of entries: finding, using and removing them while other runs do the same."""

from __future__ import annotations

import os

from mlc_cache.entries import RECORD, Entry, read_entry
from mlc_cache.files import list_folder, remove_tree
from mlc_cache.locks import FileLock, UseLocks, new_slot

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

ASIDE = ".aside-"
TRASH = ".trash-"
# With a slot after it, this names the lock that a run holds on all the entries it uses.
END_OF_RUN = "run-"


class Store:
    """The entries of one home.

    Throughout a wait, `on_wait(what, holder)` is called with the holder's slot or description, and
    `watch(what, lock)` with the name of the lock that is wanted. Either may raise to end the wait.
    """

    def __init__(
        self,
        root: str,
        locks: str,
        on_wait: Callable[[str, int | str], None] = lambda what, holder: None,
        slot: int = 0,
        watch: Callable[[str, str], None] = lambda what, lock: None,
    ) -> None:
        self.root = root
        self.locks = locks
        self._on_wait, self._watch = on_wait, watch
        self.uses = UseLocks(f"{locks}/entries", slot or new_slot())
        self.renewing: set[str] = set()
        self._listing: str | None = None
        self._unnamed: list[Entry] | None = None
        self._by_alias: dict[str, list[Entry]] = {}
        self._in_use: set[Entry] = set()

    def entries(self, *, wait: bool = True) -> list[Entry]:
        """Every finished entry, hidden and expired ones too.

        Without `wait`, those that other runs are renewing are left out.
        """
        self._await_renewals("", lambda entry: wait)
        return self._read(self._names(""))

    def being_renewed(self) -> list[Entry]:
        """The old entries that running renewals have put aside."""
        return self._read(self._starting(ASIDE))

    def unfinished(self, *, wait: bool = True) -> list[str]:
        """The folders that a failed, killed or running build has left, and half-deleted ones."""
        self._await_renewals("", lambda entry: wait)
        renewed = {name.removeprefix(ASIDE) for name in self._starting(ASIDE)}
        paths = (f"{self.root}/{name}" for name in self._names("") if name not in renewed)
        unfinished = list(filter(self.is_unfinished, paths))
        return unfinished + [f"{self.root}/{name}" for name in self._starting(TRASH)]

    def is_unfinished(self, path: str) -> bool:
        is_trash = path.startswith(f"{self.root}/{TRASH}")
        return os.path.isdir(path) and (is_trash or not read_entry(path))

    def is_building(self) -> bool:
        """Whether any run is building or renewing an entry."""
        for name in list_folder(self.locks):
            if name.startswith(("build-", "renew-")):
                lock = FileLock(f"{self.locks}/{name}")
                if not lock.try_acquire():
                    return True
                lock.release(delete=not lock.note)
        return False

    def entries_of(self, alias: str, uid: str, wanted: Callable[[Entry], bool]) -> list[Entry]:
        """One script's entries, as they were when first asked for or last refreshed.

        One that another run is renewing is waited for if it is `wanted`, and otherwise left out.
        """
        # Other threads may refresh at any moment, so each attribute is read once.
        entries, unnamed = self._by_alias.get(alias), self._unnamed
        if entries is None:
            if unnamed is None:
                # Early mlcflow releases named a folder by its uid alone.
                names = [n for n in self._list() if "_" not in n and n[0] != "."]
                unnamed = self._unnamed = self._read(names)
            complete = self._await_renewals(f"{alias}_", wanted)
            entries = self._read(self._names(f"{alias}_")) + unnamed
            if complete:
                self._by_alias[alias] = entries
        return [entry for entry in entries if entry.owner_uid == uid]

    def refresh(self, alias: str | None = None) -> None:
        """Forget what was read of one script's entries, or of all."""
        self._listing = None
        if alias is None:
            self._by_alias.clear()
            self._unnamed = None
        else:
            self._by_alias.pop(alias, None)

    def remember(self, entry: Entry) -> None:
        """Add an entry that this run has just finished to those that lookups see."""
        if (known := self._by_alias.get(entry.owner_alias)) is None:
            self._listing = None
        else:
            self._by_alias[entry.owner_alias] = [*(e for e in known if e.name != entry.name), entry]
        self._in_use.add(entry)

    def use(self, entry: Entry) -> bool:
        """Lock an entry against changes by other runs. Return False if it changed after reading."""
        if entry in self._in_use:
            return os.path.exists(f"{entry.path}/{RECORD}")
        self.share(entry.name)
        if not entry.is_unchanged():
            return False
        self._in_use.add(entry)
        if os.access(f"{entry.path}/{RECORD}", os.W_OK):
            os.utime(f"{entry.path}/{RECORD}")
        return True

    def is_in_use(self, entry: Entry) -> bool:
        """Whether this run has used or built the entry."""
        return entry.name in self.uses.held

    def share(self, name: str) -> None:
        self.uses.share(name, lambda slot: self.waiting(name, slot, name))

    def exclude_others(self, name: str) -> None:
        self.uses.exclude_others(name, lambda slot: self.waiting(name, slot, f"{END_OF_RUN}{slot}"))

    def waiting(self, what: str, holder: int | str, lock: str) -> None:
        self._on_wait(what, holder)
        self._watch(what, lock)

    def remove(self, path: str, only_if: Callable[[], bool] = lambda: True) -> bool:
        """Delete an entry or an unfinished folder, once no other run uses it.

        `only_if` is called once the lock is held. Returns whether the folder was deleted.
        """
        name = os.path.basename(path)
        self.exclude_others(name)
        try:
            if removed := only_if():
                self.discard(path)
        finally:
            self.uses.admit_others(name)
        self.refresh()
        return removed

    def discard(self, path: str) -> None:
        """Delete a folder. It is renamed first, so that an interruption leaves no half entry."""
        name = os.path.basename(path)
        trash = path if name.startswith(TRASH) else f"{self.root}/{TRASH}{os.urandom(4).hex()}"
        try:
            os.rename(path, trash)
        except FileNotFoundError:
            return
        try:
            remove_tree(trash)
        except PermissionError:
            return  # It holds another user's private folders, so that user's `prune` deletes it.

    def renewal_lock(self, name: str) -> FileLock:
        lock = FileLock(f"{self.locks}/renew-{name}")
        return lock.acquire(lambda holder: self.waiting(name, holder, name))

    def end_renewal(self, name: str) -> None:
        """Keep the new entry if it was finished; otherwise put the old one back."""
        path, aside = f"{self.root}/{name}", f"{self.root}/{ASIDE}{name}"
        if not os.path.isdir(aside):
            return
        if read_entry(path):
            self.discard(aside)
        else:
            self.discard(path)
            os.rename(aside, path)

    def _await_renewals(self, prefix: str, wanted: Callable[[Entry], bool]) -> bool:
        """Undo the renewals of killed runs, and wait for running ones whose entry is `wanted`.

        Returns False if any is still running.
        """
        complete = True
        for aside in self._starting(ASIDE + prefix):
            name = aside.removeprefix(ASIDE)
            if name in self.renewing:
                continue
            lock = FileLock(f"{self.locks}/renew-{name}")
            if lock.try_acquire():
                with lock:
                    self.end_renewal(name)
            elif (old := read_entry(f"{self.root}/{aside}")) and not wanted(old):
                complete = False
            else:
                with self.renewal_lock(name):
                    self.end_renewal(name)
            self._listing = None
        return complete

    def _names(self, prefix: str) -> list[str]:
        return [name for name in self._starting(prefix) if name[0] != "."]

    def _starting(self, prefix: str) -> list[str]:
        # Searching one string keeps a lookup among thousands of entries out of Python's loop.
        if (listing := self._listing) is None:
            listing = self._listing = "/".join(["", *self._list()])
        return [prefix + rest.partition("/")[0] for rest in listing.split(f"/{prefix}")[1:]]

    def _list(self) -> list[str]:
        try:
            return os.listdir(self.root)
        except FileNotFoundError:
            return []

    def _read(self, names: list[str]) -> list[Entry]:
        return [entry for name in sorted(names) if (entry := read_entry(f"{self.root}/{name}"))]
