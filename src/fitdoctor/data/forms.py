"""Targets that are durations or dates. Models see days, and users get the target's own form back."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from fitdoctor.data.dtypes import EPOCH, LOCAL, MIXED
from fitdoctor.data.target import Target
from fitdoctor.text import clock

# In microseconds, from the coarsest.
STEPS = {"D": 86_400_000_000, "s": 1_000_000, "ms": 1000, "us": 1}
MAX_DAYS = 2_900_000  # from 1970, about the year 9900


@dataclass(frozen=True)
class TimeForm:
    kind: str  # duration or date
    step: str  # the coarsest of STEPS that every training value is a multiple of
    clock: str = LOCAL

    @classmethod
    def of(cls, target: Target) -> "TimeForm | None":
        if target.form == "number":
            return None
        ticks = target.values * STEPS["D"]
        steps = [step for step, size in STEPS.items() if np.abs(ticks - size * np.round(ticks / size)).max() <= 2]
        return cls(target.form, next(step for step in steps if step != "D" or target.form == "date"), target.clock)

    def values(self, days: np.ndarray) -> np.ndarray:
        """As timedelta64, or as datetime64 on the training table's clock. The end of an infinite interval is NaT."""
        size, known = STEPS[self.step], np.abs(days) <= MAX_DAYS
        ticks = np.round(np.where(known, days, 0) * (STEPS["D"] / size)).astype(np.int64) * size
        spans = np.where(known, ticks.astype("timedelta64[us]"), np.timedelta64("NaT", "us"))
        return spans if self.kind == "duration" else EPOCH + spans

    def texts(self, days: np.ndarray) -> list[str | None]:
        """Such as 2:35:20, 2024-01-31 or 2024-01-31 18:00:00+02:00."""
        values = self.values(days)
        if self.kind == "duration":
            decimals = {"s": 0, "ms": 3, "us": 6}[self.step]
            texts = [clock(each, decimals) for each in days.tolist()]
        elif self.step == "D" or self.clock == LOCAL:
            texts = [text.replace("T", " ") for text in np.datetime_as_string(values, self.step)]  # type: ignore[call-overload]
        else:
            zone, summer = "UTC" if self.clock == MIXED else self.clock, np.zeros(len(days), dtype=bool)
            texts = list(map(str, pd.DatetimeIndex(values).tz_localize(zone, summer, "shift_forward")))
        return [None if unknown else text for text, unknown in zip(texts, np.isnat(values), strict=True)]
