from pathlib import Path

from hypothesis import settings

import steertrack.tools

# The research code, synthetic scenes and fitting are not installed: take them from this clone.
steertrack.tools.__path__ = [*steertrack.tools.__path__, str(Path(__file__).parents[1] / "tools")]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")
