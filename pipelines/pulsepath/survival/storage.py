"""Plain arrays to and from the bytes of an .npz file. Nothing is pickled, so loading runs no code."""

import io
import zipfile
import zlib

import numpy as np

from pulsepath.survival.outcomes import SurvivalInputError

_FORMAT = 1


def pack(arrays: dict[str, np.ndarray], compress: bool = True) -> bytes:
    """Unlike numpy's own writer, this compresses lightly, for speed, and leaves out the time of writing."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(
        buffer, "w", zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED, compresslevel=1
    ) as archive:
        for name, array in {"format": np.array(_FORMAT), **arrays}.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)
    return buffer.getvalue()


def unpack(data: bytes) -> dict[str, np.ndarray]:
    try:
        arrays = dict(np.lib.npyio.NpzFile(io.BytesIO(data), allow_pickle=False))
        version = arrays.pop("format")
    except zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError:
        raise SurvivalInputError("these bytes are not a saved forest, or are damaged") from None
    if version != _FORMAT:
        raise SurvivalInputError(f"the forest was saved in format {version} and this version reads {_FORMAT}: refit it")
    return arrays


def narrow(counts: np.ndarray) -> np.ndarray:
    """Unsigned numbers in the fewest bytes that hold them, column after column, which compresses best."""
    return counts.astype(np.min_scalar_type(counts.max(initial=0)), order="F")
