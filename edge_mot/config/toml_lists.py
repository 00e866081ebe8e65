"""Changing a list in a TOML file, so that each comment stays with its item."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

_TOKEN = re.compile(
    r'''"""(?:\\.|[^\\])*?"{3,5}|\'{3}.*?\'{3,5}|"(?:\\.|[^\\"])*"|\'[^\']*\'|#[^\n]*|\s|.''', re.DOTALL
)


@dataclass
class ListItem:
    """One item as it is written, with the comments above it and the one beside it."""

    text: str
    above: list[str] = field(default_factory=list)
    beside: str = ""
    span: tuple[int, int] = (0, 0)


class WrittenList:
    """The text of a list, from bracket to bracket. tomlkit cannot move an item with its comment."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._opening = last = ListItem("[")
        self.items: list[ListItem] = []
        self._closing_comments: list[str] = []
        depth, is_in_item, is_new_row = 0, False, False
        for token in _TOKEN.finditer(text, 1, len(text) - 1):
            if depth == 0 and token[0].startswith("#"):
                if is_new_row:
                    self._closing_comments.append(token[0])
                else:
                    last.beside = text[len(text[: token.start()].rstrip(" \t")) : token.end()]
            elif depth == 0 and (token[0].isspace() or token[0] == ","):
                is_in_item, is_new_row = is_in_item and token[0] != ",", is_new_row or token[0] == "\n"
            else:
                if not is_in_item:
                    self.items.append(last := ListItem("", self._closing_comments, span=token.span()))
                    self._closing_comments, is_in_item, is_new_row = [], True, False
                depth += (token[0] in ("[", "{")) - (token[0] in ("]", "}"))
                last.span = last.span[0], token.end()
                last.text = text[slice(*last.span)]

    def with_items(self, origins: Sequence[int | None], texts: Sequence[str]) -> str:
        """The list of these texts, each with the comments of the item that it was, if any."""
        if list(origins) == list(range(len(self.items))):
            text = self._text
            for item, new in reversed(list(zip(self.items, texts, strict=True))):
                text = text[: item.span[0]] + new + text[item.span[1] :]
            return text
        if "\n" not in self._text:
            return f"[{', '.join(texts)}]"
        indent = match[1] if (match := re.search(r"\n([ \t]*)[^\s\]]", self._text)) else "  "
        rows = []
        for origin, text in zip(origins, texts, strict=True):
            item = ListItem(text) if origin is None else replace(self.items[origin], text=text)
            rows += [*item.above, f"{item.text},{item.beside}"]
        body = "".join(f"{indent}{row}\n" for row in (*rows, *self._closing_comments))
        last_row = self._text.rpartition("\n")[2]
        return f"[{self._opening.beside}\n{body}{last_row if last_row.strip() == ']' else ']'}"
