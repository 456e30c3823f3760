"""Six STS3215 servos, as their bus shows them: ping, read, write, sync read and sync write."""

import math

MODEL, MIN_LIMIT, MAX_LIMIT, TORQUE, GOAL, POSITION = 3, 9, 11, 40, 42, 56
PING, READ, WRITE, SYNC_READ, SYNC_WRITE = 1, 2, 3, 0x82, 0x83
TICKS_PER_RADIAN = 4095 / (2 * math.pi)


def tick_of(radians):
    return round(2047.5 + radians * TICKS_PER_RADIAN)


class Servo:
    def __init__(self, least, most):
        self.memory = bytearray(256)
        for address, value in ((MODEL, 777), (MIN_LIMIT, tick_of(least)), (MAX_LIMIT, tick_of(most))):
            self.set(address, value)

    def get(self, address):
        return int.from_bytes(self.memory[address : address + 2], "little")

    def set(self, address, value):
        self.memory[address : address + 2] = value.to_bytes(2, "little")

    @property
    def goal_radians(self):
        return (self.get(GOAL) - 2047.5) / TICKS_PER_RADIAN


class Bus:
    def __init__(self, servos, on_write):
        self.servos, self.on_write, self.unread = dict(enumerate(servos, 1)), on_write, b""

    def hear(self, received):
        """Returns the answers to the packets that are now whole."""
        self.unread += received
        answers = b""
        while (start := self.unread.find(b"\xff\xff")) >= 0 and len(self.unread) > start + 3:
            end = start + 4 + self.unread[start + 3]
            if len(self.unread) < end:
                break
            packet, self.unread = self.unread[start + 2 : end], self.unread[end:]
            if ~sum(packet[:-1]) & 255 == packet[-1]:
                answers += self.obey(packet[0], packet[2], packet[3:-1])
        return answers

    def obey(self, number, instruction, body):
        if instruction == SYNC_READ:
            return b"".join(self.obey(each, READ, body[:2]) for each in body[2:])
        if instruction == SYNC_WRITE:
            for at in range(2, len(body), body[1] + 1):
                self.obey(body[at], WRITE, body[:1] + body[at + 1 : at + 1 + body[1]])
            return b""
        if number not in self.servos:
            return b""
        memory = self.servos[number].memory
        if instruction == WRITE:
            memory[body[0] : body[0] + len(body) - 1] = body[1:]
            # A goal gives an STS3215 its torque.
            if body[0] == GOAL:
                memory[TORQUE] = 1
            self.on_write(number, body[0], int.from_bytes(body[1:], "little"))
        data = memory[body[0] : body[0] + body[1]] if instruction == READ else b""
        answer = bytes([number, len(data) + 2, 0, *data])
        return b"\xff\xff" + answer + bytes([~sum(answer) & 255])
