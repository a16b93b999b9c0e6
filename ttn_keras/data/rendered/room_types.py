"""The kinds of room, their sizes and their furniture. All lengths are real ones, in metres."""

from collections.abc import Callable
from typing import NamedTuple

from ttn_keras.data.rendered import clutter, fittings, hangings, seating, storage, tables
from ttn_keras.data.rendered.sites import Site

Range = tuple[float, float]


class Piece(NamedTuple):
    build: Callable[[Site, float, float], None]
    width: Range
    depth: Range
    height: float  # the space that it needs, not always what it fills
    bottom: Range = (0, 0)  # above the floor, for things that hang
    in_the_open: float = 0  # the chance that it stands away from the walls
    askew: float = 0.15  # the chance that it is then at any angle
    beside: "Piece | None" = None  # put on both sides
    before: "Piece | None" = None  # put in front


NIGHTSTAND = Piece(storage.nightstand, (0.4, 0.58), (0.38, 0.45), 1.1)
SIDE_TABLE = Piece(tables.side_table, (0.42, 0.6), (0.42, 0.55), 1.1)
CONSOLE = Piece(tables.side_table, (0.8, 1.4), (0.35, 0.5), 1.1)
COFFEE_TABLE = Piece(tables.coffee_table, (0.8, 1.3), (0.5, 0.7), 0.6)
BED = Piece(seating.bed, (1.0, 1.95), (2.0, 2.15), 1.25, beside=NIGHTSTAND)
SOFA = Piece(
    seating.sofa,
    (1.5, 2.5),
    (0.85, 1.0),
    0.95,
    in_the_open=0.25,
    beside=SIDE_TABLE,
    before=COFFEE_TABLE,
)
ARMCHAIR = Piece(seating.sofa, (0.75, 1.0), (0.8, 0.9), 0.95, in_the_open=0.6, askew=0.7)
OTTOMAN = Piece(seating.ottoman, (0.45, 0.9), (0.45, 0.6), 0.45, in_the_open=0.7)
CHAIR = Piece(seating.any_chair, (0.48, 0.5), (0.55, 0.6), 1, in_the_open=0.4, askew=0.9)
OFFICE_CHAIR = Piece(seating.office_chair, (0.6, 0.6), (0.6, 0.6), 1.1, in_the_open=1, askew=1)
DRESSER = Piece(storage.dresser, (0.7, 1.7), (0.42, 0.52), 1.3)
WARDROBE = Piece(storage.wardrobe, (0.8, 1.8), (0.5, 0.62), 2.2)
BOOKCASE = Piece(storage.bookcase, (0.6, 1.9), (0.28, 0.38), 2.2)
STACKS = Piece(storage.bookcase, (1.5, 3.2), (0.3, 0.45), 2.2, in_the_open=0.25, askew=0)
FILES = Piece(storage.filing_cabinet, (0.4, 0.9), (0.45, 0.62), 1.4)
CLOTHES = Piece(storage.clothes_rail, (0.7, 1.4), (0.5, 0.55), 1.75)
TELEVISION = Piece(storage.television_stand, (0.9, 1.8), (0.4, 0.55), 1.6)
DESK = Piece(tables.desk, (1.1, 1.9), (0.95, 1.15), 1.2, in_the_open=0.2)
DINING_SET = Piece(tables.dining_set, (1.7, 2.8), (1.55, 1.8), 1, in_the_open=1)
UNITS = Piece(fittings.kitchen_units, (1.5, 3.6), (0.6, 0.62), 2.3)
SHORT_UNITS = UNITS._replace(width=(0.7, 1.8))
ISLAND = Piece(fittings.island, (1.2, 2.2), (0.7, 1.0), 1, in_the_open=1, askew=0)
FRIDGE = Piece(fittings.refrigerator, (0.65, 0.9), (0.68, 0.78), 2.1)
TOILET = Piece(fittings.toilet, (0.55, 0.7), (0.7, 0.72), 0.8)
VANITY = Piece(fittings.vanity, (0.6, 1.5), (0.5, 0.56), 1.95)
BATH = Piece(fittings.bath, (1.5, 1.7), (0.72, 0.8), 2.05)
TOWELS = Piece(fittings.towel_rail, (0.5, 0.8), (0.1, 0.12), 0.7, bottom=(0.6, 0.9))
PLANT = Piece(clutter.floor_plant, (0.5, 0.6), (0.5, 0.6), 1.5)
LAMP = Piece(clutter.floor_lamp, (0.4, 0.4), (0.4, 0.4), 1.8)
RADIATOR = Piece(hangings.radiator, (0.6, 1.3), (0.1, 0.16), 0.68)
SHELVES = Piece(storage.wall_shelves, (0.6, 1.5), (0.2, 0.28), 0.95, bottom=(1.2, 1.35))
BOARD = Piece(hangings.notice_board, (0.8, 2.2), (0.04, 0.04), 0.9, bottom=(1.0, 1.3))
PICTURE = Piece(hangings.picture, (0.25, 1.0), (0.04, 0.04), 0.8, bottom=(1.2, 1.55))
CLOCK = Piece(hangings.clock, (0.25, 0.35), (0.04, 0.04), 0.35, bottom=(1.7, 2.0))
SWITCH = Piece(hangings.switch, (0.07, 0.12), (0.01, 0.012), 0.12, bottom=(1.1, 1.2))
SOCKET = SWITCH._replace(bottom=(0.25, 0.35))
JUNK = Piece(clutter.floor_clutter, (0.25, 0.55), (0.25, 0.42), 0.6, in_the_open=0.25, askew=1)


WALL_CLUTTER = (
    Piece(hangings.coats, (0.35, 0.8), (0.15, 0.2), 1, bottom=(0.7, 0.9)),
    Piece(hangings.poster, (0.2, 0.6), (0.005, 0.005), 0.6, bottom=(1.0, 1.6)),
    Piece(hangings.poster, (0.2, 0.3), (0.005, 0.005), 0.4, bottom=(1.0, 1.6)),
    Piece(clutter.leaning_board, (0.4, 0.9), (0.25, 0.3), 1),
    SHELVES,
)


class RoomType(NamedTuple):
    share: float  # how common it is
    width: Range
    depth: Range
    essentials: tuple[Piece, ...]  # placed in order, before the windows
    extras: tuple[Piece, ...]  # drawn at random to fill what is left
    wet: bool = False


ROOM_TYPES = {
    "bedroom": RoomType(
        22,
        (3.0, 5.4),
        (3.0, 4.6),
        (BED, DRESSER),
        (DRESSER, WARDROBE, BOOKCASE, DESK, CHAIR, ARMCHAIR, TELEVISION, CLOTHES, LAMP, SHELVES),
    ),
    "living room": RoomType(
        19,
        (3.8, 8.5),
        (3.4, 6.0),
        (SOFA, TELEVISION, ARMCHAIR),
        (SOFA, ARMCHAIR, BOOKCASE, BOOKCASE, DRESSER, CONSOLE, PLANT, LAMP, OTTOMAN, DINING_SET),
    ),
    "kitchen": RoomType(
        16,
        (2.8, 5.6),
        (2.4, 4.6),
        (UNITS, UNITS, FRIDGE, SHORT_UNITS, SHORT_UNITS),
        (ISLAND, ISLAND, SHORT_UNITS, DINING_SET, CHAIR),
        wet=True,
    ),
    "office": RoomType(
        13,
        (2.8, 6.0),
        (2.6, 4.6),
        (DESK, BOOKCASE),
        (DESK, DESK, BOOKCASE, FILES, FILES, CHAIR, OFFICE_CHAIR, BOARD, SHELVES, PLANT),
    ),
    "dining room": RoomType(
        9,
        (3.5, 6.2),
        (3.2, 5.0),
        (DINING_SET, DRESSER),
        (DRESSER, BOOKCASE, WARDROBE, CONSOLE, CHAIR, PLANT, LAMP, RADIATOR),
    ),
    "bathroom": RoomType(
        9, (2.3, 3.6), (1.8, 2.8), (VANITY, TOILET, BATH, TOWELS), (TOWELS, SHELVES), wet=True
    ),
    "hall": RoomType(
        4, (4.0, 10.0), (1.4, 2.6), (CONSOLE,), (BOOKCASE, CHAIR, PLANT, RADIATOR, CLOTHES, BOARD)
    ),
    "workroom": RoomType(
        12,
        (6.0, 13.0),
        (5.0, 9.0),
        (DINING_SET, DINING_SET, BOARD),
        (DINING_SET, DESK, DESK, STACKS, STACKS, FILES, BOARD, SOFA, OFFICE_CHAIR, SHORT_UNITS),
    ),
}
