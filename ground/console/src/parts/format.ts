import type { Interval } from "../station/types";

export const whole = (value: number) => (Math.round(value) || 0).toLocaleString("en");
export const rough = (value: number) => value.toLocaleString("en", { maximumSignificantDigits: 3 });
export const percent = (share: number) => `${Math.round(100 * share)}%`;
export const plural = (amount: number, noun: string) => `${whole(amount)} ${noun}${amount === 1 ? "" : "s"}`;
export const capital = (text: string) => text.charAt(0).toUpperCase() + text.slice(1);
export const sentence = (text: string) => capital(text) + (/[.!?]$/.test(text) ? "" : ".");
export const day = (time: string | number) => new Date(time).toLocaleDateString("en-GB", { dateStyle: "medium" });
export const moment = (time: string, timeZone?: string) =>
  new Date(time).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short", timeZone });
export const span = ({ low, high }: Interval) =>
  low == null || high == null ? null : `${whole(low)} to ${whole(high)}`;
export const area = (km2: number) => (km2 < 1 ? `${rough(100 * km2)} ha` : `${rough(km2)} km²`);
export const names = (text: string) => text.split(",").flatMap((name) => name.trim() || []);

export function bytes(amount: number) {
  const step = Math.min(4, Math.floor(Math.log10(Math.max(amount, 1)) / 3));
  return `${rough(amount / 1000 ** step)} ${["B", "kB", "MB", "GB", "TB"][step]}`;
}

export function duration(seconds: number) {
  if (seconds < 90) return `${whole(seconds)} s`;
  return seconds < 5400 ? `${whole(seconds / 60)} min` : `${whole(seconds / 3600)} h`;
}
