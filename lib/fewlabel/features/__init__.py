"""From the columns that people have to one space of features, on any engine.

Add up the `profile` of each block, fit a `Preparation` on the sum, and `transform` each block with it.
"""

from fewlabel.features.preparation import Preparation
from fewlabel.features.profiles import Profile, profile

__all__ = ["Preparation", "Profile", "profile"]
