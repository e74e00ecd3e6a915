"""The cell that gives a reproduction a folder of its own, and keeps it from changing anything outside."""

from __future__ import annotations

FOLDER = "REPRO_FOLDER"
# After a restart, a cell that is run by itself would work in the user's own folder. This line stops it.
NEEDS_THE_FOLDER = f"assert {FOLDER}\n"
# How the variables start by which libraries find their caches.
CACHES = ("XDG_CACHE_", "HF_", "TORCH", "TRANSFORMERS_", "TRITON_")

_MAKING = """\
# Everything below works in a new temporary folder, and changes no file outside it.
import os, sys, tempfile

if not hasattr(sys, "repro_root"):
    sys.repro_root = tempfile.tempdir = os.path.realpath(tempfile.mkdtemp(prefix="repro-"))
    os.environ.setdefault("XDG_CACHE_HOME", os.path.join(os.path.expanduser("~"), ".cache"))  # downloads are shared
os.environ["HOME"] = os.environ["USERPROFILE"] = os.path.join(tempfile.mkdtemp(dir=sys.repro_root), "home", "user")
os.makedirs(os.path.expanduser({place!r}), exist_ok=True)
os.chdir(os.path.expanduser({place!r}))
sys.path.insert(0, os.getcwd())
"""
_LOCKING = """
def refuse_changes_outside(folders):
    import os, re, sys, time, traceback
    started = time.time()
    def check(event, args):
{connecting}        if event == "open":
            paths = args[:1] if args[2] & (os.O_WRONLY | os.O_RDWR | os.O_TRUNC) else ()
        elif event in ("os.rename", "os.link", "os.remove", "os.rmdir", "os.truncate", "os.chmod", "os.chown",
                       "os.utime", "os.chdir", "shutil.rmtree", "sqlite3.connect"):
            paths = args[:2]
        else:
            return
        for path in (os.fsdecode(path) for path in paths if isinstance(path, (str, bytes, os.PathLike))):
            inside = tuple(os.path.join(os.path.realpath(folder), "") for folder in folders)
            is_shared = path.startswith("/dev/shm/") and os.path.isfile(path) and os.path.getctime(path) < started
            if is_shared or (path != os.devnull and not os.path.join(os.path.realpath(path), "").startswith(inside)):
                raise PermissionError(13, "Outside this notebook's folder and sys.repro_writable", path)
    sys.addaudithook(check)
{saving}
if not hasattr(sys, "repro_writable"):
    caches = [os.environ[name] for name in os.environ if name.startswith({caches})]
    sys.repro_writable = [sys.repro_root, "/dev", "/proc", *filter(os.path.isabs, caches)]
    refuse_changes_outside(sys.repro_writable)
"""
_CONNECTING = """\
        if event in ("socket.connect", "socket.sendto") and not isinstance(args[1], (str, bytes)):
            callers = str([(frame.filename, frame.name) for frame in traceback.extract_stack()])
            if not re.search("packages.{1,2}(datasets|huggingface_hub|nltk|torch.{1,2}hub|torchv)|socketpair", callers):
                raise PermissionError(13, "This notebook connects only to download models and data sets")
"""
_SAVING = """\
    import torch
    def save(obj, f, *args, original=torch.save, **kwargs):  # it opens its file in C++, unseen by Python
        check("open", (f, "w", os.O_WRONLY))
        return original(obj, f, *args, **kwargs)
    torch.save = save
"""
_SHARING = """\
    from multiprocessing import shared_memory
    def attach(self, name=None, create=False, *args, made=set(), start=shared_memory.SharedMemory.__init__, **kwargs):
        if not create and name not in made:
            raise PermissionError(13, "This notebook uses only the shared memory that it has made", name)
        start(self, name, create, *args, **kwargs)
        made.add(self.name)
    shared_memory.SharedMemory.__init__ = attach
"""


def folder_cell(place: str, folders: list[str], modules: list[str], variables: dict[str, str], lock: str) -> str:
    """`place` is where it works, from its own `~`. `variables` are those of the environment that name a path."""
    lines = [
        *[f"for folder in {folders}:\n    os.makedirs(folder, exist_ok=True)\n"] * bool(folders),
        *[f"for name in {modules}:\n    sys.modules.pop(name, None)\n"] * bool(modules),
        *(f"os.environ[{name!r}] = os.path.abspath({path!r})\n" for name, path in variables.items()),
    ]
    return f"{_MAKING.format(place=f'~/{place}')}{''.join(lines)}{lock}{FOLDER} = os.getcwd()"


def locking_code(saves_with_torch: bool, shares_memory: bool, may_connect: bool) -> str:
    """For the paths and servers that no rewriting has caught."""
    unseen = _SAVING * saves_with_torch + _SHARING * shares_memory
    return _LOCKING.format(caches=CACHES, saving=unseen, connecting=_CONNECTING * (not may_connect))
