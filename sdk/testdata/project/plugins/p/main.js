export default {
  async hi(api, input) {
    return `${await api.name()} greets ${input}`;
  },
  async count(api) {
    const words = (await api.readNote()).split(" ").length;
    api.logInfo("counted", words);
    return words;
  },
};
