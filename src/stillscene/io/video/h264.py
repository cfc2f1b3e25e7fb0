"""Just enough of H.264's headers to tell lost frames from a pause in recording.

Pictures that others are built on are numbered in turn (``frame_num``). A decoder passes over a
hole in those numbers without a word, and smears the frames that follow. The syntax is that of
ITU-T H.264, sections 7.3.2.1.1 and 7.3.3.
"""

from collections.abc import Iterator

_SLICE, _IDR_SLICE, _SEQUENCE_PARAMETERS = 1, 5, 7
_PROFILES_WITH_CHROMA_FORMAT = {44, 83, 86, 100, 110, 118, 122, 128, 134, 135, 138, 139, 244}


class Headers:
    """Reads the packets of one stream, given its codec's extra data."""

    def __init__(self, extradata: bytes | None) -> None:
        extradata = extradata or b""
        in_mp4_form = len(extradata) > 8 and extradata[0] == 1
        self._length_bytes = (extradata[4] & 3) + 1 if in_mp4_form else 0
        units = [extradata[8:]] if in_mp4_form else extradata.split(b"\0\0\1")
        self._parameters = next(
            (unit for unit in units if _kind(unit) == _SEQUENCE_PARAMETERS), b""
        )

    def note_keyframe(self, packet: bytes) -> None:
        """Take up any new parameters that come with a keyframe."""
        for unit in self._units(packet):
            if _kind(unit) == _SEQUENCE_PARAMETERS:
                self._parameters = unit

    def is_only_headers(self, packet: bytes) -> bool:
        """Tell whether a packet is sound and yet holds no picture."""
        kinds = [_kind(unit) for unit in self._units(packet)]
        return bool(kinds) and all(_IDR_SLICE < kind <= 12 for kind in kinds)

    def frames_missing_between(self, earlier: bytes, later: bytes) -> bool:
        """Tell whether a picture that `later` may depend on was lost after `earlier`."""
        slices = [
            next((unit for unit in self._units(packet) if _kind(unit) in (_SLICE, _IDR_SLICE)), b"")
            for packet in (earlier, later)
        ]
        if _kind(slices[1]) != _SLICE:
            return False
        try:
            skipped, length = _number_field(self._parameters)
            before, after = (_frame_number(unit, skipped, length) for unit in slices)
        except ValueError:
            return False
        is_reference = slices[0][0] >> 5 != 0
        return (after - before) % (1 << length) > (1 if is_reference else 0)

    def _units(self, packet: bytes) -> Iterator[bytes]:
        if not self._length_bytes:
            yield from packet.split(b"\0\0\1")[1:]
            return
        place = 0
        while place < len(packet):
            start = place + self._length_bytes
            place = start + int.from_bytes(packet[place:start])
            if not start < place <= len(packet):
                yield b""  # of no kind, so that the packet does not pass for sound
                return
            yield packet[start:place]


class _Bits:
    """The bits at the start of a unit; reading past them raises `ValueError`."""

    def __init__(self, unit: bytes) -> None:
        self._bits = "".join(f"{byte:08b}" for byte in unit[1:512].replace(b"\0\0\3", b"\0\0"))
        self._place = 0

    def fixed(self, length: int) -> int:
        self._place += length
        if self._place > len(self._bits):
            raise ValueError("the header is cut short")
        return int(self._bits[self._place - length : self._place] or "0", 2)

    def golomb(self) -> int:
        zeros = self._bits.index("1", self._place) - self._place
        return self.fixed(2 * zeros + 1) - 1


def _kind(unit: bytes) -> int:
    return unit[0] & 31 if unit else 0


def _number_field(parameters: bytes) -> tuple[int, int]:
    """Return how many bits of colour plane precede a slice's frame number, and its length."""
    bits = _Bits(parameters)
    profile, separate_planes = bits.fixed(24) >> 16, 0
    bits.golomb()  # the set's identifier
    if profile in _PROFILES_WITH_CHROMA_FORMAT:
        full_chroma = bits.golomb() == 3
        separate_planes = bits.fixed(1) if full_chroma else 0
        bits.golomb()  # luma depth
        bits.golomb()  # chroma depth
        if bits.fixed(2) & 1:  # there are scaling lists
            for number in range(12 if full_chroma else 8):
                if bits.fixed(1):
                    _skip_scaling_list(bits, 16 if number < 6 else 64)
    length = bits.golomb() + 4
    if length > 16:
        raise ValueError("the parameters are damaged")
    return 2 * separate_planes, length


def _skip_scaling_list(bits: _Bits, size: int) -> None:
    scale = 8
    for _ in range(size):
        code = bits.golomb()
        scale = (scale + ((code + 1) // 2 if code % 2 else -code // 2)) % 256
        if scale == 0:
            return


def _frame_number(unit: bytes, skipped: int, length: int) -> int:
    bits = _Bits(unit)
    for _ in ("first macroblock", "slice type", "picture parameters"):
        bits.golomb()
    bits.fixed(skipped)
    return bits.fixed(length)
