"""The one description of a site and its cameras. A TOML file, options and keywords all become it."""

from edge_mot.config.file import load_site
from edge_mot.config.mistakes import ConfigError
from edge_mot.config.options import with_options
from edge_mot.config.saving import save_site
from edge_mot.config.schema import CameraConfig, DetectorConfig
from edge_mot.config.site import Site

__all__ = ["CameraConfig", "ConfigError", "DetectorConfig", "Site", "load_site", "save_site", "with_options"]
