import { call, get, readings, signedOut } from "./api";
import { Store } from "./store";
import type { Me, SignedIn } from "./types";

/** Undefined while the station is being asked. */
export const account = new Store<Me | null | undefined>(undefined);

signedOut.addEventListener("change", () => account.set(null));

export const loadAccount = async () => account.set((await get<SignedIn>("/session")).account);

export const signIn = async (path: string, body: object) =>
  account.set((await call<SignedIn>("POST", path, body)).account);

/** The pages stop reading first, so that none of their requests is refused. */
export async function signOut() {
  const me = account.value;
  account.set(undefined);
  await Promise.allSettled(readings);
  try {
    await call("DELETE", "/session");
    account.set(null);
  } catch (error) {
    account.set(me);
    throw error;
  }
}

export const useMe = () => account.use() as Me;
export const useMayOperate = () => (account.use()?.role ?? "viewer") !== "viewer";
