// A poor plugin: it needs more than the user granted, and it dies of an empty note.
export default {
  async onSave(api) {
    const text = await api.readNote();
    if (!text) process.exit(1);
    await api.sendMail(text);
  },
};
