"""What a user can say about their files, where the files do not say it themselves."""

from schemas.base import Settings


class ReadSettings(Settings):
    pass
