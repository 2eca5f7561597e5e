"""What the manual's pages hold: blocks, commands and links."""

import os
import re
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
# What `make install` puts beside the manual. A link to anything else would be dead there.
INSTALLED = re.compile(r"\w+\.md|(docs|examples|configs)(/.*)?|include/runner/\w+\.h")


def all_pages(root: Path = SOURCE) -> list[Path]:
    return [root / "README.md", *sorted((root / "docs").glob("*.md"))]


def blocks(page: Path, language: str) -> list[str]:
    return [body for kind, body in FENCED.findall(page.read_text()) if kind == language]


def prose(page: Path) -> str:
    return FENCED.sub("", page.read_text())


def spans(page: Path) -> list[str]:
    """The code within sentences and tables."""
    return [" ".join(span.split()) for span in re.findall(r"`([^`]+)`", prose(page))]


def commands(page: Path) -> list[str]:
    """The lines of its shell blocks, and those after a prompt in others, without their comments."""
    text = "".join(
        body if kind == "sh" else "".join(re.findall(r"^\$ (.*\n)", body, re.MULTILINE))
        for kind, body in FENCED.findall(page.read_text())
    )
    text = re.sub(r" *\\\n *", " ", text)
    lines = (re.sub(r"(^| +)# .*", "", line) for line in text.splitlines())
    return [line for line in lines if line]


def hidden_commands(root: Path = SOURCE) -> list[str]:
    return [
        f"{page.name}: `{line}` would never be run; mark its block as sh"
        for page in all_pages(root)
        for kind, body in FENCED.findall(page.read_text())
        for line in body.splitlines()
        if kind != "sh" and re.match(r"(runner|make|cc|mpirun) [a-z-]", line)
    ]


def anchors(page: Path) -> set[str]:
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page: Path) -> list[str]:
    return [link for link in re.findall(r"\]\(([^)]+)\)", prose(page)) if "://" not in link]


def leads_somewhere(page: Path, link: str) -> bool:
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


def is_installed(page: Path, link: str, root: Path) -> bool:
    path = link.partition("#")[0]
    return not path or bool(INSTALLED.fullmatch(os.path.relpath(page.parent / path, root)))


def link_faults(root: Path = SOURCE) -> list[str]:
    """`root` is the source tree, or the folder of an installed manual."""
    readme, *others = all_pages(root)
    listed = {link.partition("#")[0] for link in links(readme)}
    return [
        f"{page.name}: {link} leads nowhere in an installed manual"
        for page in all_pages(root)
        for link in links(page)
        if not (leads_somewhere(page, link) and is_installed(page, link, root))
    ] + [
        f"README.md does not list {page.name}"
        for page in others
        if f"docs/{page.name}" not in listed
    ]


if __name__ == "__main__":
    raise SystemExit("\n".join(link_faults() + hidden_commands()) or 0)
