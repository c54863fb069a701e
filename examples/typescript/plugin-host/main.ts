// A note-taking application with plugins that strangers wrote. The user grants each its capabilities, each call of a hook
// reaches one note only, and a plugin that crashes takes nothing with it.
//
// From the top of a checkout:
//
//   go build -o hutch ./cmd/hutch && export HUTCH_BIN=$PWD/hutch
//   (cd sdk/typescript && npm install && npm run build)
//   cd examples/typescript/plugin-host && npm install && npm start
import { readdir } from "node:fs/promises";
import { open, PluginError, type Plugin } from "hutch-sandbox";
import { z } from "zod";

interface Note {
  title: string;
  text: string;
  tags: string[];
}

const notes: Note[] = [
  { title: "Shopping", text: "Milk, eggs and a very large pumpkin", tags: [] },
  { title: "Blank", text: "", tags: [] },
  { title: "Call", text: "Ring Ada", tags: [] },
];

// What the user agreed to when installing each plugin.
const approved: Record<string, string[]> = {
  "word-count": ["notes:read", "notes:tag"],
  mailer: ["notes:read"],
};

// All that a plugin can do. h.pluginDeclarations({ api }) makes an api.d.ts of it, for the authors.
// The first two have no function here, since each call brings its own.
const api = {
  readNote: { capability: "notes:read", description: "Gives the note's text.", params: [], result: z.string() },
  addTag: { capability: "notes:tag", description: "Tags the note.", params: [{ name: "tag", schema: z.string().max(20) }] },
  sendMail: {
    capability: "mail",
    description: "Sends a message in the user's name.",
    params: [{ name: "text", schema: z.string() }],
    call: (text: string) => console.log(`  mail is sent: ${JSON.stringify(text)}`),
  },
};

/** The methods of one call. They close over the note, so a plugin has no way to name another. */
function apiFor(note: Note) {
  return {
    readNote: () => note.text,
    addTag: (tag: string) => void note.tags.push(tag),
  };
}

const h = await open();

async function install(dir: URL): Promise<Plugin> {
  const { id, version, permissions } = await h.pluginManifest(dir); // this runs nothing, so show it to the user first
  console.log(`${id} ${version} asks for ${Object.keys(permissions).join(", ")}`);
  return h.plugin(dir, {
    api,
    grant: approved[id] ?? [],
    limits: { call: "10s", memory: "128MiB" },
    onEvent: ({ kind }) => console.log(`  [${id} ${kind}]`),
    onLog: ({ text }) => console.log(`  ${id} says ${JSON.stringify(text)}`), // a stranger's words, so quoted
  });
}

async function announceSave(plugin: Plugin, note: Note): Promise<void> {
  try {
    await plugin.call("onSave", { title: note.title }, { api: apiFor(note), context: { locale: "en" } });
  } catch (error) {
    if (!(error instanceof PluginError)) throw error;
    console.log(`  ${plugin.id} failed: ${error.code}`);
  }
}

try {
  const folder = new URL("plugins/", import.meta.url);
  const plugins: Plugin[] = [];
  for (const name of (await readdir(folder)).sort()) plugins.push(await install(new URL(name, folder)));

  for (const note of notes) {
    console.log(`saving ${note.title}`);
    for (const plugin of plugins) await announceSave(plugin, note);
    console.log(`  tags: ${JSON.stringify(note.tags)}`);
  }

  console.log("quitting");
  for (const plugin of plugins) await plugin.close();
} finally {
  await h.close();
}
