"""Run a Windows build of Python under Wine, on this checkout: python3 .ci/wine.py FOLDER [Python's arguments]

The first run sets FOLDER up (2 GB), and so does the first after pyproject.toml changes.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path, PureWindowsPath

CHECKOUT = Path(__file__).resolve().parent.parent
PYTHON_VERSION = "3.11"  # from 3.12, Python calls functions that Wine 8 lacks
# Pip judges a dependency's markers by the system it runs on, so it misses these.
WINDOWS_ONLY = "pywin32", "colorama", "tzdata"
WINDOWS_ONLY_SOURCE = "win-unicode-console"
MICROSOFT_RUNTIME = "ucrtbase,vcruntime140,vcruntime140_1,msvcp140,msvcp140_1,msvcp140_2,concrt140,vcomp140"

# Wine starts its desktop for the first process that wants one. A child's would hold that child's pipes open for ever.
OPEN_DESKTOP = """import ctypes, os
if os.environ.pop("OPEN_DESKTOP", None):
    ctypes.windll.user32.GetDesktopWindow()
"""


def run(*command: str | Path, **options) -> None:
    subprocess.run(command, check=True, stdin=subprocess.DEVNULL, **options)


def on_drive_z(path: str | Path) -> str:
    return str(PureWindowsPath("Z:", Path(path).resolve()))


class Wine:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.python = folder / "venv" / "Scripts" / "python.exe"
        self.packages = folder / "venv" / "Lib" / "site-packages"
        linux_only = "PYTHON", "PIP_", "DISPLAY", "VIRTUAL_ENV", "REGFUNCS_CACHE"
        self.environment = {name: value for name, value in os.environ.items() if not name.startswith(linux_only)} | {
            "WINEPREFIX": str(folder / "prefix"),
            "WINEDEBUG": "-all",
            "WINEDLLOVERRIDES": f"mscoree,mshtml,winemenubuilder.exe,winedbg.exe=d;{MICROSOFT_RUNTIME}=n,b",
            "LC_ALL": "C.UTF-8",
            "PYTHONPYCACHEPREFIX": r"C:\pycache",
            "OPEN_DESKTOP": "1",
        }
        if reference := os.environ.get("REGFUNCS_REFERENCE"):
            self.environment["REGFUNCS_REFERENCE"] = on_drive_z(reference)

    def boot(self) -> None:
        """Start Wine's services apart from any pipe, which they would keep open."""
        (self.folder / "prefix").mkdir(parents=True, exist_ok=True)
        silent = {"env": self.environment, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        subprocess.run(["wineserver", "--persistent=10"], check=False, **silent)  # fails if it is running
        run("wine", "winecfg", "-v", "win10", **silent)

    def call(self, *command: str | Path) -> None:
        """Output goes through a pipe, since Windows' Python cannot start with a Linux file as a standard stream."""
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        with subprocess.Popen(["wine", *command], env=self.environment, bufsize=0, **streams) as process:
            shutil.copyfileobj(process.stdout, open(sys.stdout.fileno(), "wb", 0, closefd=False))  # noqa: SIM115
        if process.returncode:
            sys.exit(process.returncode)

    def add_random_numbers(self) -> None:
        """Wheels written in Rust import ProcessPrng, which Wine 8 has only under an older name."""
        library = self.folder / "prefix" / "drive_c" / "windows" / "system32" / "bcryptprimitives.dll"
        if not library.exists():
            exports = self.folder / "exports.def"
            exports.write_text(f"LIBRARY {library.name}\nEXPORTS\nProcessPrng = advapi32.SystemFunction036\n")
            run("ld", "-m", "i386pep", "--shared", "--entry=0", "-o", library, exports)

    def install_python(self) -> None:
        base = self.folder / "python"
        where = f"--root-prefix={self.folder / 'mamba'}", f"--prefix={base}", "--platform=win-64"
        what = "--override-channels", "--channel=conda-forge", f"python={PYTHON_VERSION}", "ucrt", "vc14_runtime"
        run("micromamba", "create", "--yes", "--quiet", *where, *what, env=os.environ | {"CONDA_OVERRIDE_WIN": "10"})
        shutil.rmtree(base / "lib", ignore_errors=True)  # micromamba's stray twin of Lib would hide it from Wine
        (base / "Lib" / "sitecustomize.py").write_text(OPEN_DESKTOP)
        self.call(base / "python.exe", "-m", "venv", on_drive_z(self.folder / "venv"))

    def install_packages(self) -> None:
        """Linux's pip fetches, and Windows' pip installs, so that launchers and xlwings' DLL go where a user's do."""
        wheels, pip = self.folder / "wheels", (sys.executable, "-m", "pip", "-qq")
        run(*pip, "wheel", "--no-deps", f"--wheel-dir={wheels}", CHECKOUT, WINDOWS_ONLY_SOURCE)
        target = "--platform=win_amd64", f"--python-version={PYTHON_VERSION}", "--only-binary=:all:"
        run(*pip, "download", f"--dest={wheels}", *target, f"{next(wheels.glob('regfuncs-*'))}[test]", *WINDOWS_ONLY)
        offline = "--no-index", f"--find-links={on_drive_z(wheels)}"
        self.call(self.python, "-m", "pip", "install", "--quiet", "--no-compile", *offline, "regfuncs[test]")
        shutil.rmtree(self.packages / "regfuncs")  # the checkout takes its place

    def prepare(self) -> None:
        self.boot()
        wanted, installed = (CHECKOUT / "pyproject.toml").read_bytes(), self.folder / "installed.toml"
        if not installed.exists() or installed.read_bytes() != wanted:
            installed.unlink(missing_ok=True)
            for part in "python", "venv", "wheels":
                shutil.rmtree(self.folder / part, ignore_errors=True)
            self.add_random_numbers()
            self.install_python()
            self.install_packages()
            installed.write_bytes(wanted)
        (self.packages / "checkout.pth").write_text(on_drive_z(CHECKOUT))


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    wine = Wine(Path(sys.argv[1]).resolve())
    wine.prepare()
    wine.call(wine.python, *sys.argv[2:])
