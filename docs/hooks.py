"""MkDocs hooks that put the repository's files into the site, where a page links to them.

Pages link to examples and sources by relative paths, which work when they are read as Markdown.
MkDocs knows only the files in `docs`, so each linked file gets a page of its own under `files/`.
"""

import posixpath
import re
from pathlib import Path
from typing import Any

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files, InclusionLevel
from mkdocs.structure.pages import Page

ROOT = Path(__file__).parents[1]
LINK = re.compile(r"(?<=\]\()\.\./[^)#]+")


def _outside_docs(link: str, page: File) -> str | None:
    """The path in the repository that a link leads to, or None if it stays within `docs`."""
    path = posixpath.normpath(posixpath.join("docs", posixpath.dirname(page.src_uri), link))
    return None if path.startswith("docs/") else path


def _page_of(path: str) -> str:
    return f"files/{path.removesuffix('.md')}.md"


def _as_markdown(path: str) -> str:
    text, suffix = (ROOT / path).read_text("utf-8"), Path(path).suffix[1:]
    return text if suffix == "md" else f"# `{path}`\n\n````{suffix}\n{text}\n````\n"


def on_files(files: Files, config: MkDocsConfig) -> Files:
    """Add a page for each linked file. One that is missing is left for MkDocs to report."""
    linked = {
        _outside_docs(link, page)
        for page in files.documentation_pages()
        for link in LINK.findall(page.content_string)
    }
    for path in sorted(path for path in linked if path and (ROOT / path).is_file()):
        content, unlisted = _as_markdown(path), InclusionLevel.NOT_IN_NAV
        files.append(File.generated(config, _page_of(path), content=content, inclusion=unlisted))
    return files


def on_page_markdown(markdown: str, page: Page, **_: Any) -> str:
    """Point the links that leave `docs` at the pages that `on_files` added."""

    def redirect(link: re.Match[str]) -> str:
        path = _outside_docs(link[0], page.file)
        folder = posixpath.dirname(page.file.src_uri) or "."
        return posixpath.relpath(_page_of(path), folder) if path else link[0]

    return LINK.sub(redirect, markdown)
