"""Six STS3215 servos, as their bus shows them: ping, read, write, sync read and sync write.

They keep a goal within their limits, flag trouble in each answer and in a register, cut their torque after an
overload, and count from 4095 round to 0. The bus damages a share of its packets, in both directions.
"""

import math
import random

MODEL, MIN_LIMIT, MAX_LIMIT, MAX_TORQUE, PROTECTIVE, PATIENCE, OVERLOAD_AT = 3, 9, 11, 16, 34, 35, 36
TORQUE, GOAL, POSITION, STATUS = 40, 42, 56, 65
VOLTAGE, HEAT, OVERLOAD = 1, 4, 32
PING, READ, WRITE, SYNC_READ, SYNC_WRITE = 1, 2, 3, 0x82, 0x83
TICKS_PER_RADIAN = 4095 / (2 * math.pi)


class Servo:
    def __init__(self, least, most):
        self.memory = bytearray(256)
        # Where the joint is when it reads the middle of its range, and what it reads there.
        self.zero, self.middle = 0.0, 2047.5
        self.strained_sec = 0.0
        self.memory[PROTECTIVE : OVERLOAD_AT + 1] = [20, 200, 80]
        self.set(MODEL, 777)
        self.set(MAX_TORQUE, 1000)
        self.limit(self.tick_of(least), self.tick_of(most))

    def limit(self, least, most):
        self.set(MIN_LIMIT, least)
        self.set(MAX_LIMIT, most)

    def get(self, address):
        return int.from_bytes(self.memory[address : address + 2], "little")

    def set(self, address, value):
        self.memory[address : address + 2] = value.to_bytes(2, "little")

    def tick_of(self, radians):
        return round(self.middle + (radians - self.zero) * TICKS_PER_RADIAN) % 4096

    def aim(self, radians):
        """Where its loop pulls to. It knows nothing of the seam, so across it that is the wrong way."""
        goal = min(max(self.get(GOAL), self.get(MIN_LIMIT)), self.get(MAX_LIMIT))
        turns = round(self.middle + (radians - self.zero) * TICKS_PER_RADIAN) // 4096
        return self.zero + (goal + 4096 * turns - self.middle) / TICKS_PER_RADIAN

    @property
    def strength(self):
        """The share of its stall torque that it may use."""
        cut = self.memory[PROTECTIVE] / 100 if self.memory[STATUS] & OVERLOAD else 1
        return self.memory[TORQUE] * min(cut, self.get(MAX_TORQUE) / 1000)

    def bear(self, load, seconds):
        self.strained_sec = self.strained_sec + seconds if load > self.memory[OVERLOAD_AT] / 100 else 0
        if self.strained_sec > self.memory[PATIENCE] / 100:
            self.memory[STATUS] |= OVERLOAD


class Bus:
    def __init__(self, servos, on_write):
        self.servos, self.on_write, self.unread = dict(enumerate(servos, 1)), on_write, b""
        self.damage, self.damaged, self.random = 0.0, 0, random.Random(0)

    def hear(self, received):
        """Returns the answers to the packets that are now whole."""
        self.unread += received
        answers = b""
        while (start := self.unread.find(b"\xff\xff")) >= 0 and len(self.unread) > start + 3:
            end = start + 4 + self.unread[start + 3]
            if len(self.unread) < end:
                break
            packet, self.unread = self.carry(self.unread[start + 2 : end]), self.unread[end:]
            if ~sum(packet[:-1]) & 255 == packet[-1]:
                answers += self.obey(packet[0], packet[2], packet[3:-1])
        return answers

    def carry(self, packet):
        if self.random.random() >= self.damage:
            return packet
        self.damaged += 1
        at = self.random.randrange(len(packet))
        return packet[:at] + bytes([packet[at] ^ 1 << self.random.randrange(8)]) + packet[at + 1 :]

    def obey(self, number, instruction, body):
        if instruction == SYNC_READ:
            return b"".join(self.obey(each, READ, body[:2]) for each in body[2:])
        if instruction == SYNC_WRITE:
            for at in range(2, len(body), body[1] + 1):
                self.write(body[at], body[0], body[at + 1 : at + 1 + body[1]])
            return b""
        if number not in self.servos:
            return b""
        memory = self.servos[number].memory
        if instruction == WRITE:
            self.write(number, body[0], body[1:])
        data = memory[body[0] : body[0] + body[1]] if instruction == READ else b""
        answer = bytes([number, len(data) + 2, memory[STATUS], *data])
        return b"\xff\xff" + self.carry(answer + bytes([~sum(answer) & 255]))

    def write(self, number, address, data):
        servo = self.servos[number]
        servo.memory[address : address + len(data)] = data
        # A goal gives an STS3215 its torque, and ends the protection after an overload.
        if address == GOAL:
            servo.memory[TORQUE] = 1
            servo.memory[STATUS] &= ~OVERLOAD
        self.on_write(number, address, int.from_bytes(data, "little"))
