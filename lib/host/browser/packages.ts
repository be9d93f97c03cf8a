/** A page cannot load a package without waiting, so these come with the bundle. */
import * as arquero from "arquero";
import stringWidth from "string-width";

export function loadArquero(): typeof import("arquero") {
  return arquero;
}

export function loadStringWidth(): (text: string) => number {
  return stringWidth;
}
