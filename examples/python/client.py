"""Joins a Zonecast game as a guest, walks for a second, and prints who is where once a second."""

import argparse
import json
import sys
from dataclasses import dataclass
from typing import Any

import msgpack
from websockets.exceptions import WebSocketException
from websockets.sync.client import ClientConnection, connect

MEET, CHANGE = 0, 1
LEAVE_AGE = 3
HAS_FACING, HAS_HEIGHT, HAS_LONG_VELOCITY = 1, 4, 8
POSITION_BITS = 14
FULL_SPEED = 1000


class Bits:
    """Reads big-endian bit fields."""

    def __init__(self, data: bytes) -> None:
        self.value = int.from_bytes(data, "big")
        self.left = 8 * len(data)

    def unsigned(self, width: int) -> int:
        self.left -= width
        return (self.value >> self.left) & ((1 << width) - 1)

    def signed(self, width: int) -> int:
        return wrap(self.unsigned(width), width)


def wrap(value: int, width: int) -> int:
    """The number nearest to zero that equals `value` modulo 2^width."""
    half = 1 << (width - 1)
    return (value + half) % (2 * half) - half


@dataclass
class Motion:
    """Where an entity was at `tick`, in millimetres, and its velocity, in millimetres a tick."""

    tick: int
    x: int
    y: int
    vx: int
    vy: int

    def at(self, tick: int) -> list[int]:
        elapsed = tick - self.tick
        return [self.x + self.vx * elapsed, self.y + self.vy * elapsed]


@dataclass
class Entity:
    id: int
    kind: dict[str, Any]
    generation: int
    values: list[Any]
    motion: Motion | None = None  # None while it is off screen.


class View:
    """All that the server has said since one welcome."""

    def __init__(self, welcome: dict[str, Any]) -> None:
        self.welcome = welcome
        self.tick: int = welcome["tick"]
        self.position = [0, 0]
        self.entities: dict[int, Entity] = {}
        self.reliable = msgpack.Unpacker(strict_map_key=False)

    def read_frame(self, frame: list[Any]) -> bool:
        """Returns whether the frame told where the player is."""
        advance, motion, reliable, _passing, own = (frame + [None] * 4)[:5]
        self.tick += advance
        if own:
            self.position = own[2:4]
        # The unpacker keeps a message that is split over frames until the rest arrives.
        self.reliable.feed(reliable or b"")
        for message in self.reliable:
            self.read_reliable(message)
        bits = Bits(motion or b"")
        while bits.left:
            self.read_motion(bits)
        return bool(own)

    def read_reliable(self, message: list[Any]) -> None:
        if message[0] == MEET:
            _, handle, entity_id, kind, *values = message
            previous = self.entities.get(handle)
            generation = 1 - previous.generation if previous else 0
            kinds = self.welcome["kinds"]
            self.entities[handle] = Entity(entity_id, kinds[kind], generation, values)
        elif message[0] == CHANGE:
            _, handle, *changes = message
            for field, value in zip(changes[::2], changes[1::2]):
                self.entities[handle].values[field] = value

    def read_motion(self, bits: Bits) -> None:
        handle, generation, age, has_flags = (bits.unsigned(width) for width in (12, 1, 2, 1))
        motion = None
        if age != LEAVE_AGE:
            x, y = (self.nearest(bits.unsigned(POSITION_BITS), own) for own in self.position)
            vx, vy = bits.signed(10), bits.signed(10)
            flags = bits.unsigned(8) if has_flags else 0
            if flags & HAS_FACING:
                bits.unsigned(8)
            if flags & HAS_HEIGHT:
                bits.unsigned(32 + 16)
            if flags & HAS_LONG_VELOCITY:
                vx, vy = bits.signed(16), bits.signed(16)
            motion = Motion(self.tick - age, x, y, vx, vy)
        entity = self.entities.get(handle)
        if entity and entity.generation == generation:
            entity.motion = motion

    def nearest(self, steps: int, own_mm: int) -> int:
        """A record holds only the low bits of a coordinate. The player's own supplies the rest."""
        unit: int = self.welcome["unit"]
        own_steps = own_mm // unit
        return (own_steps + wrap(steps - own_steps, POSITION_BITS)) * unit

    def report(self) -> dict[str, Any]:
        neighbours = [
            {
                "id": entity.id,
                "kind": entity.kind["name"],
                "at": entity.motion.at(self.tick),
                "state": dict(zip(entity.kind["public"], entity.values)),
            }
            for entity in self.entities.values()
            if entity.motion
        ]
        return {"id": self.welcome["id"], "at": self.position, "neighbours": neighbours}


class Walker:
    """Walks east or west, whichever has more room, and then stands."""

    def __init__(self, socket: ClientConnection, view: View) -> None:
        self.socket = socket
        self.view = view
        self.seq = 0
        self.due_tick = view.tick

    def steer(self) -> None:
        view, bounds = self.view, self.view.welcome["map"]
        if view.tick < self.due_tick:
            return
        self.due_tick = view.tick + 1000 // view.welcome["tick_ms"]
        self.seq += 1
        is_west = 2 * view.position[0] < bounds["min"][0] + bounds["max"][0]
        x = (FULL_SPEED if is_west else -FULL_SPEED) if self.seq == 1 else 0
        # The newest frame's tick is past, and the server answers a late input with an `own`.
        # That is how a client that does not predict keeps learning where it is.
        self.socket.send(msgpack.packb(["input", self.seq, view.tick, x, 0, 0, False]))


def play(socket: ClientConnection, name: str | None) -> None:
    socket.send(msgpack.packb(["hello", {"version": 1, "capabilities": [], "name": name}]))
    while True:
        message = msgpack.unpackb(socket.recv(), strict_map_key=False)
        if message[0] == "welcome":
            view = View(message[1])
            walker = Walker(socket, view)
        elif isinstance(message[0], int):
            if view.read_frame(message):
                print(json.dumps(view.report(), default=repr), flush=True)
            walker.steer()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("url", nargs="?", default="ws://127.0.0.1:7777/ws")
    parser.add_argument("--name", help="by default, the server picks one that is free")
    arguments = parser.parse_args()
    try:
        # The welcome holds the whole map, which can be over the library's limit of 1 MiB.
        with connect(arguments.url, max_size=None) as socket:
            play(socket, arguments.name)
    except (OSError, WebSocketException) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        pass


if __name__ == "__main__":
    main()
