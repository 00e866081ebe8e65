"""An area's IDF1 on the scenes in ../shared, through `Pipeline`: as they are, and with things gone wrong.

areas.py [CASE ...] runs only some of the columns.
"""

import sys
from pathlib import Path

from accuracy_sets import DATA

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))
from tests.areas.recorded import SCENES, recordings, score

SHARED = DATA.parent
CASES = {
    "plain": lambda names: {},
    "even-late": lambda names: {"late": names[1::2]},
    "odd-late": lambda names: {"late": names[::2][: len(names) // 2]},
    "weak": lambda names: {"scale": 0.7},
    "reversed": lambda names: {"cameras": names[::-1]},
    "dropped": lambda names: {"dropped": 0.1},
    "one-down": lambda names: {"cameras": names[:-1]},
}
"""Half the cameras 0.25 s late, scores times 0.7, another order, a tenth of the frames lost, one down."""


def main() -> None:
    cases = sys.argv[1:] or list(CASES)
    print(f"{'':20}", *(f"{case:>9}" for case in cases))
    for scene in SCENES:
        results = [score(SHARED, scene, **CASES[case](list(recordings(SHARED, scene)))) for case in cases]
        named = sorted({name for _, fits in results for name, fit in fits.items() if fit.problem})
        first = ", ".join(f"{name} {round(value, 1)}" for name, value in results[0][0].items())
        figures = (f"{scores['IDF1']:9.1f}" for scores, _ in results)
        print(f"{scene:20}", *figures, f"  ({first}; grounds called wrong: {named})", flush=True)


if __name__ == "__main__":
    main()
