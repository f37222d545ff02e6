"""What every command returns. Each command's own `result.py` declares its attributes."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import FrozenInstanceError
from typing import TYPE_CHECKING, Any, Self, get_args, get_type_hints, is_typeddict

import msgspec
import regex

from tokwright.commands.signature import cache_notes, citation
from tokwright.core.data import Row
from tokwright.core.errors import TokwrightError, one_of
from tokwright.render import formats
from tokwright.render.view import View

if TYPE_CHECKING:
    import pandas

FORMATS = ("table", "json", "csv", "md", "latex")
# JSON lets these characters stand unescaped, but a terminal would act on them.
_TERMINAL_CONTROLS = regex.compile("[\x7f-\x9f\u202a-\u202e\u2066-\u2069]")

ViewMaker = Callable[[dict[str, object]], View]


class Result:
    """What a command measured. Each top-level key of its JSON is an attribute.

    Attributes are plain lists and dicts. Editing one does not change what the result prints,
    exports or pickles.

    >>> _ = tokwright.train({"en": ["low low"]}, output="low", vocab_size=258)
    >>> result = tokwright.show("low", "slow")
    >>> isinstance(result, tokwright.Result), result.rows[0]["tokens"]
    (True, 2)
    """

    citation: str
    """The signature on one line, as `cite()` gives it."""

    # The JSON of each key is the one copy that nobody can edit.
    _encoded: Mapping[str, bytes]
    _view: ViewMaker

    def __init__(self, encoded: Mapping[str, bytes], view: ViewMaker) -> None:
        vars(self).update(_encoded=encoded, _view=view)

    @classmethod
    def of(cls, data: Mapping[str, object], view: ViewMaker) -> Self:
        """Freeze a command's data, which has a `signature`, with the function that lays it out.

        >>> from tokwright.render.view import View
        >>> data = {"signature": {"version": "1.0", "tokenizers": []}, "rows": [{"tokens": 3}]}
        >>> tokwright.Result.of(data, lambda data: View([], data["rows"])).render("csv").split()
        ['tokens', '3']
        """
        encoded = {key: msgspec.json.encode(value) for key, value in data.items()}
        signed = msgspec.json.decode(encoded["signature"])
        if notes := cache_notes(signed):
            notes += msgspec.json.decode(encoded.get("notes", b"[]"))
            encoded["notes"] = msgspec.json.encode(list(dict.fromkeys(notes)))
        return cls(encoded | {"citation": msgspec.json.encode(citation(signed))}, view)

    def to_dict(self) -> dict[str, object]:
        """A fresh copy of what `--format json` prints.

        >>> _ = tokwright.train({"en": ["low low"]}, output="low", vocab_size=258)
        >>> list(tokwright.show("low", "slow").to_dict())
        ['signature', 'rows', 'notes', 'citation']
        """
        return {key: self._decode(key) for key in self._encoded}

    def to_pandas(self, table: str | None = None) -> "pandas.DataFrame":
        """A table of the result as a data frame: `rows`, or the attribute that `table` names.

        A dotted name reaches into a part, as in `"audit.rows"` of a report. This needs pandas.

        >>> _ = tokwright.train({"en": ["low low"]}, output="low", vocab_size=258)
        >>> result = tokwright.compare("low", {"en": ["slow"], "de": ["lau"]})
        >>> result.to_pandas()[["group", "tokens"]]
          group  tokens
        0    en       2
        1    de       3
        >>> result.to_pandas("summary")["tokens"].tolist()
        [5]
        """
        try:
            import pandas
        except ImportError:
            raise TokwrightError("to_pandas() needs pandas: pip install pandas") from None
        name = self._main_table() if table is None else table
        tables = self._tables()
        one_of("table", name, tuple(tables))
        return pandas.DataFrame(tables[name], columns=None if tables[name] else self._columns(name))

    def cite(self) -> str:
        """The version, tokenizers, engines and settings that fix the numbers, on one line.

        >>> _ = tokwright.train({"en": ["low low"]}, output="low", vocab_size=258)
        >>> tokwright.show("low", "slow").cite()  # doctest: +ELLIPSIS
        'tokwright:...|tok:low@...|engine:tokenizers-...|specials:text'
        """
        return self.citation

    def render(self, format: str = "table", color: bool = False) -> str:
        """The text that the command prints for `--format`: table, json, csv, md or latex.

        >>> _ = tokwright.train({"en": ["low low"]}, output="low", vocab_size=258)
        >>> print(tokwright.show("low", "low").render("csv"), end="")
        tokenizer,document,index,id,piece,bytes,start,end,text,special,unknown
        low,1,0,257,low,6c6f77,0,3,low,False,False
        """
        return "".join(self._printed(format, color))

    def _printed(self, format: str, color: bool) -> Iterator[str]:
        """The text of `render` in parts, for a result that is too long to hold at once."""
        yield self._whole_text(format, color)

    def _whole_text(self, format: str, color: bool) -> str:
        one_of("--format", format, FORMATS)
        if format == "json":
            return json_text(self.to_dict())
        view = self._view(self.to_dict())
        if format == "table":
            from tokwright.render import terminal

            return terminal.render(view, color)
        if format == "csv":
            return formats.to_csv(view.records)
        return formats.to_markdown(view) if format == "md" else formats.to_latex(view)

    def _decode(self, key: str) -> Any:
        return msgspec.json.decode(self._encoded[key])

    def _main_table(self) -> str:
        return "rows"

    def _tables(self) -> dict[str, list[Row]]:
        """Everything that `to_pandas` can give, by name."""
        return _tables_in(self.to_dict())

    def _columns(self, table: str) -> list[str]:
        """The declared keys of a table's rows, so that an empty data frame still has columns."""
        declared: Any = type(self)
        for key in table.split("."):
            hint = get_type_hints(declared).get(key)
            declared = next(filter(is_typeddict, (hint, *get_args(hint))), None)
            if declared is None:
                return []
        return list(get_type_hints(declared))

    # A type checker that saw these two methods would accept any misspelt attribute.
    if not TYPE_CHECKING:

        def __getattr__(self, key: str) -> Any:
            if key.startswith("_") or key not in self._encoded:
                raise AttributeError(f"this result has no {key!r}", name=key, obj=self)
            # Python finds the stored value from now on, so each key is decoded once.
            return vars(self).setdefault(key, self._decode(key))

        def __setattr__(self, key: str, value: object) -> None:
            raise FrozenInstanceError(f"cannot assign to {key!r}: a result is frozen")

    def __delattr__(self, key: str) -> None:
        raise FrozenInstanceError(f"cannot delete {key!r}: a result is frozen")

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *self._encoded})

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and other._encoded == self._encoded

    def __reduce__(self) -> tuple[type[Self], tuple[Mapping[str, bytes], ViewMaker]]:
        return type(self), (self._encoded, self._view)

    def __repr__(self) -> str:
        return self.render()

    def _repr_html_(self) -> str:
        return formats.to_html(self._view(self.to_dict()))


def json_text(value: object) -> str:
    text = msgspec.json.format(msgspec.json.encode(value)).decode()
    return _TERMINAL_CONTROLS.sub(lambda match: f"\\u{ord(match[0]):04x}", text) + "\n"


def _tables_in(data: Row) -> dict[str, list[Row]]:
    """Each list of records, and each single record as a table of one line."""
    tables: dict[str, list[Row]] = {}
    for key, value in data.items():
        if key == "notes":
            continue
        if isinstance(value, list) and all(isinstance(item, dict) for item in value):
            tables[key] = value
        elif isinstance(value, dict) and "rows" in value:
            tables |= {f"{key}.{name}": rows for name, rows in _tables_in(value).items()}
        elif isinstance(value, dict):
            tables[key] = [value]
    return tables
