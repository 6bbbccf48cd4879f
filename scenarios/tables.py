"""The one reader of record files: JSON Lines, a JSON array, CSV and TSV, as people save them.

The form is told from the content, never from the file's name. Only a JSON array is read whole.
"""

import csv
import io
import json
import os
import re
from collections.abc import Collection, Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import chain, dropwhile, islice
from pathlib import Path
from typing import Any

from simulator.errors import BadInput
from simulator.files import MEGABYTE, read_text
from simulator.text import count

MAX_BYTES = 2_000 * MEGABYTE
MAX_ARRAY_CHARS = 300 * MEGABYTE
MAX_RECORD_CHARS = 10 * MEGABYTE
MAX_DEPTH = 32
HEADER_WITHIN = 30  # rows; what stands above the header is a title
SEPARATORS = "\t,;|"

_FENCE = "```"  # around text that was copied from a chat
_JSON_START = re.compile(r'\s*(\{\s*("|\}|$)|\[\s*([\[\]{"\d]|$))')
_SPACE = re.compile(r"\s*")
_DECODER = json.JSONDecoder(strict=False)  # A tab typed into a string is text.


@dataclass(frozen=True)
class Record:
    line: int  # where it starts, from 1
    fields: dict[str, Any]  # by `field_name`; a delimited file's values are stripped strings


def field_name(written: str) -> str:
    """`Possible Answers ` and `possible-answers` are both `possible_answers`."""
    return re.sub(r"[\s-]+", "_", written.strip("\ufeff").strip().lower())


def read_records(path: Path, required: Collection[str] = (), max_bytes: int = MAX_BYTES) -> Iterator[Record]:
    """Every record that is not empty. A file without any is an error.

    `required` names fields that the header, or the first JSON record, must have. It is also how a
    header is told from a title above it. What a later record lacks is for the caller to judge.
    """
    wanted = [field_name(name) for name in required]
    with closing(_lines(path, max_bytes)) as lines:
        head = list(islice(dropwhile(lambda pair: not pair[1].strip(), enumerate(lines, 1)), HEADER_WITHIN))
        start, first = next(((n, line) for n, line in head if not _is_remark(line)), (0, ""))
        if _JSON_START.match(first):
            rest = chain((line for number, line in head if number >= start), lines)
            records = _json_records(path, start, first, rest, wanted)
        else:
            rest = chain((line for _, line in head), lines)
            records = _delimited_records(path, head[0][0], rest, wanted) if head else iter(())
        if not (record := next(records, None)):
            raise BadInput(f"{path}: there are no records in it. Check that this is the right file.")
        yield record
        yield from records


def _lines(path: Path, max_bytes: int) -> Generator[str, None, None]:
    """What `read_text` gives, a line at a time."""
    if not path.is_file() or not os.access(path, os.R_OK):
        yield from io.StringIO(read_text(path, min(max_bytes, MAX_ARRAY_CHARS)))  # A pipe, or a message.
        return
    if path.stat().st_size > max_bytes:
        raise BadInput(f"{path}: larger than the limit of {max_bytes / MEGABYTE:g} MB. Use a part of it.")
    with path.open("rb") as file:
        encoding = json.detect_encoding(file.read(4))
    with path.open(encoding=encoding, errors="surrogateescape") as text:
        number = 0
        try:
            while line := text.readline(MAX_ARRAY_CHARS + 1):
                number += 1
                if "\0" in line:
                    raise BadInput(f"{path}: this is not a text file. Unpack it, or save it as CSV in UTF-8.")
                line.encode()  # fails on the bytes that could not be decoded
                yield line
        except UnicodeError:
            raise BadInput(
                f"{path}:{max(number, 1)}: this is not UTF-8 text. Save the file as UTF-8."
            ) from None


def _is_remark(line: str) -> bool:
    return line.lstrip()[:3].startswith(("#", "//", _FENCE)) or line.isspace()


def _json_records(
    path: Path, start: int, first: str, lines: Iterable[str], wanted: list[str]
) -> Iterator[Record]:
    spread = first.lstrip().startswith("[") or first.rstrip().endswith(("{", "[", ","))
    values = _json_text(path, start, lines) if spread else _json_lines(path, start, lines)
    for line, value in values:
        if not isinstance(value, dict):
            raise BadInput(f'{path}:{line}: a record must be an object. Write it as {{"name": value, ...}}.')
        _check_depth(path, line, value)
        if fields := dict(zip(_names(path, line, list(value)), value.values(), strict=True)):
            _check_required(path, line, list(fields), wanted)
            wanted = []
            yield Record(line, fields)


def _json_lines(path: Path, start: int, lines: Iterable[str]) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(lines, start):
        if len(line) > MAX_RECORD_CHARS:
            raise _too_long(path, number)
        text = line.lstrip("\ufeff").strip()  # Files joined by `cat` keep their marks.
        if text and not _is_remark(text):
            value, end = _decode(path, number, text, 0)
            if end < len(text):
                raise BadInput(f"{path}:{number}: more text follows the record. Put one record on a line.")
            yield number, value


def _json_text(path: Path, start: int, lines: Iterable[str]) -> Iterator[tuple[int, Any]]:
    """The values of one array, or of objects that follow each other, however they are indented."""
    parts, size = [], 0
    for part in lines:
        if (size := size + len(part)) > MAX_ARRAY_CHARS:
            raise BadInput(
                f"{path}: a JSON array may have {MAX_ARRAY_CHARS / MEGABYTE:g} MB. Save it as JSON Lines."
            )
        parts.append(part)
    text = "".join(parts).strip().removesuffix(_FENCE).rstrip()
    del parts
    in_array = text.startswith("[")
    at, counted, line = _skip(text, int(in_array)), 0, start
    while at < len(text) and text[at] != "]":
        line, counted = line + text.count("\n", counted, at), at
        value, at = _decode(path, start, text, at)
        yield line, value
        at = _skip(text, at)
        at = _skip(text, at + text.startswith(",", at))
    if text[at : at + 2] != ("]" if in_array else ""):
        line += text.count("\n", counted, at)
        cause = "more text follows the records" if at < len(text) else "the array is not closed"
        raise BadInput(f"{path}:{line}: {cause}. Check that the file is whole and holds one array.")


def _skip(text: str, at: int) -> int:
    space = _SPACE.match(text, at)
    return space.end() if space else at


def _decode(path: Path, first_line: int, text: str, at: int) -> tuple[Any, int]:
    try:
        return _DECODER.raw_decode(text, at)
    except json.JSONDecodeError as error:
        raise BadInput(
            f"{path}:{first_line + error.lineno - 1}: this is not JSON ({error.msg}: column {error.colno}). "
            "Correct the line or remove it."
        ) from None
    except RecursionError:
        raise _too_deep(path, first_line + text.count("\n", 0, at)) from None
    except ValueError:
        line = first_line + text.count("\n", 0, at)
        raise BadInput(f"{path}:{line}: a number has too many digits. Put it in quotes.") from None


def _check_depth(path: Path, line: int, value: Any) -> None:
    level = [value]
    for _ in range(MAX_DEPTH):
        inner = chain.from_iterable(each.values() if isinstance(each, dict) else each for each in level)
        if not (level := [each for each in inner if isinstance(each, dict | list)]):
            return
    raise _too_deep(path, line)


def _delimited_records(path: Path, start: int, lines: Iterator[str], wanted: list[str]) -> Iterator[Record]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_CHARS))
    head = list(islice(lines, 10 * HEADER_WITHIN))
    separators = SEPARATORS
    if declared := re.fullmatch(r'"?sep=(.)"?[\s,;]*', head[0], re.IGNORECASE):
        separators, head, start = declared[1], head[1:], start + 1
    separator, header_line, header = _find_header(head, start, separators, wanted)
    names = _names(path, header_line, header)
    _check_required(path, header_line, names, wanted)
    for line, cells in _rows(path, start, chain(head, lines), separator):
        if line <= header_line or not any(cells) or cells in (header, [_FENCE]):
            continue
        if any(cells[len(names) :]):
            raise BadInput(
                f"{path}:{line}: the row has {len(cells)} cells, and the header on line {header_line} has "
                f"{len(names)}. Put text that holds {separator!r} in double quotes."
            )
        cells += [""] * (len(names) - len(cells))
        yield Record(line, {name: cell for name, cell in zip(names, cells, strict=False) if name})


def _rows(path: Path, start: int, lines: Iterable[str], separator: str) -> Iterator[tuple[int, list[str]]]:
    """Each row with the line that it starts on."""
    taken: list[str] = []  # the lines of the row being read

    def watched() -> Iterator[str]:
        for text in lines:
            taken.append(text)
            yield text

    # Strict, because a quote that is never closed would swallow the rows after it.
    reader = csv.reader(watched(), delimiter=separator, skipinitialspace=True, strict=True)
    while True:
        line = start + reader.line_num
        taken.clear()
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            if "limit" in str(error):
                raise _too_long(path, line) from None
            if len(taken) > 1 or "end of data" in str(error):
                raise BadInput(
                    f"{path}:{line}: a quote in this row is not closed where its cell ends. "
                    'Close it, and write a quote inside a quoted cell as "".'
                ) from None
            cells = _loose_cells(taken[0], separator)
        yield line, [cell.strip() for cell in cells]


def _loose_cells(line: str, separator: str) -> list[str]:
    """A row typed without escapes, such as `"Heroes" is a song`, or with a space after a closing quote."""
    cut = re.escape(separator)
    cells = re.finditer(rf'(?:^|{cut})(?: *"((?:[^"]|"")*)" *(?={cut}|$)|([^{cut}]*))', line.rstrip("\n"))
    return [cell[2] if cell[1] is None else cell[1].replace('""', '"') for cell in cells]


def _find_header(
    head: list[str], start: int, separators: str, wanted: list[str]
) -> tuple[str, int, list[str]]:
    """The separator, line and cells of the row that looks most like a header."""
    best: tuple[tuple[int, ...], str, int, list[str]] = ((), separators[0], start, [])
    for separator in separators:
        rows = []
        try:
            for line, cells in islice(_rows(Path(), start, head, separator), HEADER_WITHIN):
                rows.append((line, cells))
        except BadInput:
            pass  # The wrong separator, the end of the sample, or a fault that the real reading reports.
        widths = [_width(cells) for _, cells in rows if any(cells)]
        usual = max(sorted(set(widths)), key=widths.count, default=0)
        for line, cells in rows:
            if any(cells):
                named = len(set(wanted) & {field_name(cell) for cell in cells})
                wide = _width(cells) >= max(usual, 2)
                # A title is narrower than the rows below it. Among equals the first row wins.
                rank = (named, wide, wide and usual > 1, -line, _width(cells))
                best = max(best, (rank, separator, line, cells), key=lambda each: each[0])
    return best[1:]


def _width(cells: list[str]) -> int:
    return max(place for place, cell in enumerate(cells, 1) if cell)


def _names(path: Path, line: int, written: list[str]) -> list[str]:
    names = [field_name(name) for name in written]
    seen = set()
    for name in filter(None, names):
        if name in seen:
            raise BadInput(f"{path}:{line}: two fields are named {name[:40]!r}. Rename one of them.")
        seen.add(name)
    return names


def _check_required(path: Path, line: int, names: list[str], wanted: list[str]) -> None:
    if missing := [name for name in wanted if name not in names]:
        found = [repr(name[:40]) for name in names if name]
        raise BadInput(
            f"{path}:{line}: no field is named {' or '.join(map(repr, missing))}; found "
            f"{count(len(found), 'field')}: {', '.join(found[:12])}. "
            f"The header, or each JSON record, must name {', '.join(wanted)}."
        )


def _too_long(path: Path, line: int) -> BadInput:
    limit = f"{MAX_RECORD_CHARS / MEGABYTE:g} MB"
    return BadInput(f"{path}:{line}: the record is longer than {limit}. Split it, or close its quote.")


def _too_deep(path: Path, line: int) -> BadInput:
    return BadInput(f"{path}:{line}: the record is nested more than {MAX_DEPTH} deep. Flatten it.")
