"""What every table of a config has in common."""

from pydantic import BaseModel, ConfigDict


class Section(BaseModel):
    """A table of the config, in which an unknown key is a mistake."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, hide_input_in_errors=True)
