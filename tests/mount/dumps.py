"""A made-up table of orders that changes a little each night, and its dumps."""

import random

SCHEMA = "PRIMARY KEY order_id SEQUENCE BY updated_at WITH (load = 'snapshot')"
HEADER = "order_id,customer_id,email,status,total,country,updated_at\n"


class Orders:
    def __init__(self, count, seed=1):
        self.dice = random.Random(seed)
        self.night = 0
        self.lines = [self.make_line() for _ in range(count)]

    def make_line(self):
        bits = self.dice.getrandbits
        customer = bits(20)
        status = ("placed", "processing", "dispatched", "delivered")[bits(2)]
        country = ("DEU", "FRA", "GBR", "JPN")[bits(2)]
        return (f"{bits(64):016x},{customer},customer{customer}@mail.example.com,"
                f"{status},{bits(10)}.{bits(6):02},{country},"
                f"{2000 + self.night}-01-01 {bits(4):02}:{bits(5):02}:{bits(5):02}\n")

    def pass_night(self, share=0.01):
        """Changes the totals of that share of the rows. A fifth as many come, and go."""
        self.night += 1
        count = max(5, int(len(self.lines) * share))
        for place in self.dice.sample(range(len(self.lines)), count):
            old, new = self.lines[place].split(","), self.make_line().split(",")
            self.lines[place] = ",".join([*old[:4], new[4], old[5], new[6]])
        for _ in range(count // 5):
            del self.lines[self.dice.randrange(len(self.lines))]
            self.lines.insert(self.dice.randrange(len(self.lines)), self.make_line())

    def dump(self):
        return (HEADER + "".join(self.lines)).encode()

    def dumps(self, nights):
        for _ in range(nights):
            yield self.dump()
            self.pass_night()
