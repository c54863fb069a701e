import statistics


def main(numbers: list[int]) -> float:
    return statistics.median(numbers)
