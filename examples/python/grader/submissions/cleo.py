# With an even count it never ends.
def main(numbers: list[int]) -> float:
    numbers.sort()
    while len(numbers) != 1:
        print("trimming", numbers)
        numbers = numbers[1:-1]
    return numbers[0]
