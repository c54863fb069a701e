// It sorts the numbers as text.
export default function main(numbers) {
  numbers.sort();
  return (numbers[(numbers.length - 1) >> 1] + numbers[numbers.length >> 1]) / 2;
}
