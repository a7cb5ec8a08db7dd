import type { Slope } from "../station/types";

export const MONTHS = Array.from({ length: 12 }, (_, n) =>
  new Date(2001, n).toLocaleDateString("en-GB", { month: "long" }),
);

export function yearly(rate: number) {
  const change = Math.round(1000 * Math.expm1(rate)) / 10;
  return `${change < 0 ? "−" : "+"}${Math.abs(change).toLocaleString("en", { minimumFractionDigits: 1 })}%`;
}

export const slopeSpan = ({ low, high }: Slope) =>
  low == null || high == null ? "no interval" : `${yearly(low)} to ${yearly(high)}`;

export const direction = (slope?: Slope | null) => (!slope?.detected ? "unclear" : slope.rate > 0 ? "up" : "down");

export const VERDICTS = { up: "Increase", down: "Decline", unclear: "No clear trend" };

/** A season that runs across New Year is named for both its years. */
export const seasonName = (year: number, firstMonth: number, months: number) =>
  firstMonth + months > 13 ? `${year}/${String(year + 1).slice(-2)}` : `${year}`;
