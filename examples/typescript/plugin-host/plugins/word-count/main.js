export default {
  async onSave(api, { title }) {
    const words = (await api.readNote()).split(/\s+/).filter(Boolean).length;
    await api.addTag(words > 5 ? "long" : "short");
    api.logInfo(`${title} has ${words.toLocaleString(api.context.locale)} words`);
  },
};
