export default { answer: (): number => 42 };
