"""The calls that resize or rotate a picture, and how each is told to take the nearest pixel."""

from __future__ import annotations

from typing import NamedTuple


class Resampler(NamedTuple):
    parameter: str
    position: int | None
    blends_by_default: bool
    nearest: str


_PIL, _OPENCV, _TORCHVISION = (
    "PIL.Image.NEAREST",
    "cv2.INTER_NEAREST",
    "torchvision.transforms.InterpolationMode.NEAREST",
)
_RESAMPLERS = {
    ("PIL", "resize"): Resampler("resample", 1, True, _PIL),
    ("PIL", "rotate"): Resampler("resample", 1, False, _PIL),
    ("cv2", "resize"): Resampler("interpolation", 5, True, _OPENCV),
    ("cv2", "warpAffine"): Resampler("flags", 4, True, _OPENCV),
    ("cv2", "warpPerspective"): Resampler("flags", 4, True, _OPENCV),
    ("torch", "interpolate"): Resampler("mode", 3, False, '"nearest"'),
    ("torch", "grid_sample"): Resampler("mode", 2, True, '"nearest"'),
    ("torchvision", "resize"): Resampler("interpolation", 2, True, _TORCHVISION),
    ("torchvision", "resized_crop"): Resampler("interpolation", 6, True, _TORCHVISION),
    ("torchvision", "rotate"): Resampler("interpolation", 2, False, _TORCHVISION),
    **{
        (package, name): Resampler("order", None, True, "0")
        for package, names in (
            ("scipy", "affine_transform map_coordinates rotate shift zoom"),
            ("skimage", "rescale resize rotate warp"),
        )
        for name in names.split()
    },
}


def resampler_for(function: str, package: str) -> Resampler | None:
    return _RESAMPLERS.get((package, function))
