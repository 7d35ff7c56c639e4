"""What a two-way fit assumes of the inside of its cells, which no table shows."""

import numpy as np

from binstan.common.notes import Note
from binstan.common.options import JointOptions
from binstan.common.text import percent
from binstan.models.joint.model import JointModel

OF_RATIO = (
    "The table does not show the inside of its cells, which is taken to be smooth. Pairs that pile "
    "up at one ratio, or stop at a limit such as y = x, would be missed."
)
OF_GIVEN = (
    "The table does not show the inside of its bins. The relation is taken to run on smoothly "
    "there, so a step would be missed. A range of whole bins does not rest on that."
)


def inside_notes(joint: JointModel, options: JointOptions) -> list[Note]:
    """Return a note for the ratios that the options ask for, and one for the conditions."""
    sentences = []
    for threshold in dict.fromkeys([*options.ratio_above, *options.ratio_below]):
        least, most = map(percent, _share_above(joint, threshold))
        sentences.append(f"The cells alone put {least} to {most} over a ratio of {threshold:g}.")
    texts = [" ".join([OF_RATIO, *sentences])] if sentences or options.ratio_quantile else []
    texts += [OF_GIVEN] if options.given_x or options.given_y else []
    return [Note("model", text) for text in texts]


def _share_above(joint: JointModel, ratio: float) -> tuple[float, float]:
    """The shares of the cells that lie wholly, and at least partly, above the line."""
    x, y = joint.margins.values()
    lowest, highest = np.sort(np.nan_to_num(ratio * np.array([x.lower.clip(0), x.upper])), axis=0)
    shares = joint.counts / joint.counts.sum()
    return shares[y.lower > highest[:, None]].sum(), shares[y.upper > lowest[:, None]].sum()
