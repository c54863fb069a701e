export default {
  async list(api, prefix) {
    return (await api.listFileNames()).filter((name) => name.startsWith(prefix));
  },
};
