"""What a user who typed an unknown name probably meant. No hint is better than a wrong one."""

import difflib
import itertools
import re
from collections.abc import Iterable

# Options of MOG2 and DVR-Scan, and other likely words: the option here, and how it differs.
_COUNTERPARTS = {
    "threshold var_threshold variance_threshold dist2_threshold t": (
        "sensitivity",
        "unlike a threshold, a higher value finds more",
    ),
    "history background_ratio": ("hold", "the seconds for which a resting object is shown"),
    "detect_shadows shade": ("shadows", ""),
    "n_mixtures": ("components", ""),
    "bg_subtractor subtractor algorithm model b": ("method", ""),
    "kernel_size erode k": ("opening", ""),
    "dilate holes": ("closing", ""),
    "min_size min_contour_area": ("min_area", "in square pixels"),
    "max_size max_width max_height": ("max_area", "in square pixels"),
    "region_of_interest roi region add_region load_region shape a": ("include", "by its corners"),
    "min_event_length min_duration l": ("min_length", "in seconds"),
    "time_before_event tb": ("padding", "in seconds"),
    "time_post_event tp": ("quiet_time", "the seconds without activity that end an event"),
    "downscale_factor downscale df": ("scale", "0.5 halves each side"),
    "frame_skip skip fs": ("every", "2 takes every second frame"),
    "st": ("start", ""),
    "end_time duration stop et dt": ("end", "counted from the recording's start"),
    "frame_rate": ("fps", ""),
    "input i": ("", "inputs are given without a name"),
    "output output_dir d": ("out", ""),
    "scan_only output_mode so m": ("save", "'events' alone makes no clips"),
    "mask_output mo": ("save", "with 'masks'"),
    "bounding_box bb": ("save", "with 'overlay'"),
    "quiet_mode": ("quiet", ""),
    "c": ("config", ""),
    "force": ("overwrite", ""),
    "workers processes": ("jobs", ""),
    "gpu cuda": ("device", "with 'cuda'"),
    "mode hole": ("", ""),
}
_FOREIGN = {name: hint for names, hint in _COUNTERPARTS.items() for name in names.split()}
_LONG_WORD = 7


def option_hint(name: str, known: Iterable[str]) -> tuple[str, str]:
    """Return the option among `known` that was meant, and a remark. Either may be empty."""
    known = list(known)
    meant = correction(name, [*known, *_FOREIGN])
    if meant in known or not meant:
        return meant, ""
    option, remark = _FOREIGN[meant]
    return (option, remark) if option in known or not option else ("", "")


def correction(name: str, known: Iterable[str]) -> str:
    """Return the name of which this one is a misspelling or an abbreviation; or nothing.

    Each word must be nearly right, so that `max_area` is not taken for `min_area`.
    """
    typed = _words(name)
    names = {each: _words(each) for each in known}
    for matches in (_is_respelling, _is_mistyping):
        if found := [each for each, words in names.items() if matches(typed, words)]:
            return found[0]
    found = [each for each, words in names.items() if _is_abbreviation(typed, words)]
    return found[0] if len(found) == 1 else ""


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z\d])(?=[A-Z])", " ", name).lower())


def _is_respelling(typed: list[str], words: list[str]) -> bool:
    return "".join(typed) == "".join(words) or sorted(typed) == sorted(words)


def _is_mistyping(typed: list[str], words: list[str]) -> bool:
    in_each_word = len(typed) == len(words) and all(map(_is_near, typed, words))
    return in_each_word or _is_one_slip("".join(typed), "".join(words))


def _is_abbreviation(typed: list[str], words: list[str]) -> bool:
    if len(typed) != len(words) or len("".join(typed)) < 4:
        return False
    return all(map(str.startswith, words, typed))


def _is_near(typed: str, word: str) -> bool:
    if typed == word or _is_one_slip(typed, word):
        return True
    is_long = len(word) >= _LONG_WORD and typed[0] == word[0]
    return is_long and difflib.SequenceMatcher(None, typed, word).ratio() >= 0.8


def _is_one_slip(typed: str, word: str) -> bool:
    """Tell whether one letter is wrong, missing or extra, or two have changed places."""
    same = itertools.takewhile(bool, map(str.__eq__, typed, word))
    start = len(list(same))
    rest, right = typed[start:], word[start:]
    # In a short word, another first letter makes another word: night, light.
    is_mistakable = min(len(typed), len(word)) >= 3 and (start > 0 or len(word) >= _LONG_WORD)
    is_swap = len(word) >= 3 and rest[1::-1] + rest[2:] == right
    return is_swap or (is_mistakable and (right == rest[1:] or right[1:] in (rest, rest[1:])))
