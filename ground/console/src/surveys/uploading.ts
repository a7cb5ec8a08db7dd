// Sends a flight's files. It goes on while other pages of the console are open.
import { call, withQuery, type Refusal } from "../station/api";
import { Store } from "../station/store";

export type Picked = { name: string; file: File };
export type Sending = { surveyId: string; name: string; sentBytes: number; totalBytes: number };

const AT_ONCE = 2;
const TRIES = 3;
const RETRY_MS = 2000;

export const sending = new Store<Sending | null>(null);

addEventListener("beforeunload", (event) => sending.value && event.preventDefault());

export const fromPicker = (files: File[]) =>
  files.map((file) => ({ name: file.webkitRelativePath || file.name, file }));

/** The browser forgets a drop's items once its handler returns, so they are taken first. */
export async function fromDrop(transfer: DataTransfer): Promise<Picked[]> {
  const entries = [...transfer.items].flatMap((item) => item.webkitGetAsEntry() ?? []);
  return entries.length ? (await Promise.all(entries.map(filesIn))).flat() : fromPicker([...transfer.files]);
}

async function filesIn(entry: FileSystemEntry): Promise<Picked[]> {
  if (entry.name.startsWith(".")) return [];
  if (entry.isFile) {
    const file = await new Promise<File>((give, fail) => (entry as FileSystemFileEntry).file(give, fail));
    return [{ name: entry.fullPath.slice(1), file }];
  }
  const [reader, found] = [(entry as FileSystemDirectoryEntry).createReader(), [] as Picked[][]];
  for (;;) {
    const batch = await new Promise<FileSystemEntry[]>((give, fail) => reader.readEntries(give, fail));
    if (!batch.length) return found.flat();
    found.push(...(await Promise.all(batch.map(filesIn))));
  }
}

export async function upload(surveyId: string, picked: Picked[], corrections: object) {
  const files = picked.filter(({ name }) => !/(^|\/)\./.test(name));
  if (sending.value) throw new Error("one upload is still being sent");
  if (!files.length) throw new Error("there are no files in that");
  const top = files[0].name.split("/")[0];
  const isOneFolder = files.every(({ name }) => name.startsWith(`${top}/`));
  const totalBytes = files.reduce((sum, { file }) => sum + file.size, 0);
  sending.set({ surveyId, name: top, sentBytes: 0, totalBytes });
  let path: string | undefined;

  async function sendRest() {
    for (let next; (next = files.shift());) {
      await sendFile(
        withQuery(`${path}/files`, { name: next.name.slice(isOneFolder ? top.length + 1 : 0) }),
        next.file,
      );
      if (sending.value) sending.set({ ...sending.value, sentBytes: sending.value.sentBytes + next.file.size });
    }
  }

  try {
    path = `/uploads/${(await call<{ id: string }>("POST", `/surveys/${surveyId}/uploads`, { name: top.slice(0, 200), corrections })).id}`;
    await Promise.all(Array.from({ length: AT_ONCE }, sendRest));
    await call("POST", `${path}/count`);
  } catch (error) {
    files.length = 0;
    if (path) call("DELETE", path).catch(() => {});
    throw new Error(`${top} was not counted: ${(error as Error).message}`);
  } finally {
    sending.set(null);
  }
}

async function sendFile(path: string, file: File, tries = TRIES): Promise<void> {
  try {
    await call("PUT", path, file);
  } catch (error) {
    if (tries === 1 || ![0, 503].includes((error as Refusal).status)) throw error;
    await new Promise((resume) => setTimeout(resume, RETRY_MS));
    await sendFile(path, file, tries - 1);
  }
}
