/** An entry bundled for a browser, with the styles that it imports. */
declare module '*?browser' {
  export const script: string;
  export const style: string;
}
