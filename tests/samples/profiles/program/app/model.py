UNIT = 2_000_000


class Encoder:
    def step(self):
        total = 0
        for number in range(6 * UNIT):
            total ^= number


class Decoder:
    def step(self):
        total = 0
        for number in range(UNIT):
            total ^= number
