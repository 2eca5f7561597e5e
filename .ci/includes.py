"""Fails on an #include that goes against the layout. It first proves that it can."""

import re
import subprocess
import sys
import tempfile
from os.path import normpath
from pathlib import Path

# Each folder may use those before it. core/Makefile.inc lists them in this order too.
CORE_ORDER = ["base", "modules", "config", "ranks", "feed", "store", "run", "embed", "cli"]
# The kinds of plugin that anyone can write, and so the bundled ones get no more than anyone does.
PUBLIC_KINDS = ["hooks", "readers", "augments", "samplers", "layers", "losses", "optimizers"]
INCLUDE = re.compile(r'\s*#\s*include\s*(["<])([^">]+)')


def resolve(root, source, bracket, name):
    """The header's path in the tree, as the compiler would find it, or None for a library's."""
    folders = [source.parent] * (bracket == '"') + [Path("include"), Path()]
    paths = (Path(normpath(folder / name)) for folder in folders)
    return next((path for path in paths if (root / path).is_file()), None)


def is_installed(header):
    return header.parent == Path("include/runner")


def is_own(root, source, header):
    """Whether it is in the plugin's folder, or is another's that the plugin's build lists."""
    folder = Path(*source.parent.parts[:3])
    build = root / folder / "Makefile.inc"
    listed = build.read_text().split() if build.is_file() else []
    return header.is_relative_to(folder) or str(header.with_suffix(".c")) in listed


def broken_rule(root, source, header):
    area, folder = source.parts[:2]
    if area == "core" and folder not in CORE_ORDER:
        return f"core/{folder} has no place in the order of the core's folders"
    if area == "core":
        earlier = CORE_ORDER[: CORE_ORDER.index(folder) + 1]
        allowed = ["include", *(f"core/{name}" for name in earlier)]
    elif is_installed(source):
        return None if is_installed(header) else "an installed header may use only its fellows"
    elif area == "include":
        allowed = ["include", "core/base"]
    elif folder in PUBLIC_KINDS:
        is_fine = is_installed(header) or is_own(root, source, header)
        return None if is_fine else f"{folder} may use only installed headers and their own"
    else:
        allowed = ["include", "core/base", "plugins"]
    if any(header.is_relative_to(path) for path in allowed):
        return None
    return f"{area}/{folder} may use only {', '.join(allowed)}"


def find_faults(root, sources):
    for source in sources:
        for number, line in enumerate((root / source).read_text().splitlines(), 1):
            match = INCLUDE.match(line)
            header = match and resolve(root, source, *match.groups())
            if header and (rule := broken_rule(root, source, header)):
                yield f"{source}:{number}: {header}: {rule}"


def test_itself():
    headers = (
        "core/base/a.h core/run/a.h include/runner/hook.h include/runner/private/model.h "
        "plugins/hooks/a/a.h plugins/hooks/b/b.h plugins/hooks/c/c.h"
    )
    cases = [
        ("core/run/x.c", '"core/base/a.h"', True),
        ("core/config/x.c", '"core/run/a.h"', False),
        ("core/config/x.c", '"../run/a.h"', False),
        ("core/config/x.c", "<core/run/a.h>", False),
        ("core/stray/x.c", '"core/base/a.h"', False),
        ("core/cli/x.c", '"plugins/hooks/a/a.h"', False),
        ("include/runner/x.h", "<runner/private/model.h>", False),
        ("include/runner/private/x.h", '"core/run/a.h"', False),
        ("plugins/models/m/x.c", '"core/base/a.h"', True),
        ("plugins/models/m/x.c", '"core/run/a.h"', False),
        ("plugins/hooks/a/x.c", "<runner/hook.h>", True),
        ("plugins/hooks/a/x.c", '"a.h"', True),
        ("plugins/hooks/a/x.c", '"../b/b.h"', True),
        ("plugins/hooks/a/x.c", '"../c/c.h"', False),
        ("plugins/hooks/a/x.c", "<runner/private/model.h>", False),
        ("plugins/readers/r/x.c", '"core/base/a.h"', False),
        ("plugins/augments/a/x.c", '"core/base/a.h"', False),
        ("plugins/samplers/s/x.c", "<runner/private/model.h>", False),
        ("plugins/layers/l/x.c", "<runner/private/model.h>", False),
        ("plugins/losses/l/x.c", '"core/base/a.h"', False),
        ("plugins/optimizers/o/x.c", '"core/base/a.h"', False),
    ]
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)

        def write(path, text=""):
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            (root / path).write_text(text)

        for header in headers.split():
            write(header)
        write("plugins/hooks/a/Makefile.inc", "SOURCES = plugins/hooks/b/b.c")
        for source, name, is_allowed in cases:
            write(source, f"#include {name}\n")
            if any(find_faults(root, [Path(source)])) == is_allowed:
                sys.exit(f"the check itself is wrong about #include {name} in {source}")


def main():
    test_itself()
    root = Path(__file__).resolve().parent.parent
    listing = ["git", "ls-files", "core", "plugins", "include"]
    files = map(Path, subprocess.check_output(listing, cwd=root, text=True).splitlines())
    faults = list(find_faults(root, (f for f in files if f.suffix in (".c", ".h", ".cu"))))
    sys.exit("\n".join(faults) or None)


if __name__ == "__main__":
    main()
