"""Nearly all of its time is in digest, dividing long integers."""


def digest(rounds: int) -> int:
    return sum(7 ** 4000 % (3 ** 2000 + i) for i in range(rounds)) % 1000


print(digest(3000))
