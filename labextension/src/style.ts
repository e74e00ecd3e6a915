/** The look of the links and buttons. The card itself has its styles inline. */

const STYLE = `
.dltriage-output { max-width: 920px; color: var(--jp-content-font-color1); font-family: var(--jp-ui-font-family); }
/* The buttons take the place of the magics that the card names. */
.dltriage-has-buttons .dltriage-commands { display: none !important; }
.jp-OutputArea-child:has(> .dltriage-nothing) { display: none; }

.dltriage-buttons { display: flex; flex-wrap: wrap; gap: 6px; margin: 6px 0; }
.dltriage-buttons button {
  padding: 4px 12px;
  border: 1px solid var(--jp-border-color1);
  border-radius: 4px;
  background: var(--jp-layout-color1);
  color: var(--jp-ui-font-color1);
  font: inherit;
  font-size: var(--jp-ui-font-size1);
  cursor: pointer;
}
.dltriage-buttons button:hover { background: var(--jp-layout-color2); }
.dltriage-buttons button.dltriage-primary { border-color: #1565c0; background: #1565c0; color: #fff; font-weight: 600; }
.dltriage-buttons button:disabled { border-style: dashed; opacity: 0.55; cursor: not-allowed; }
.dltriage-output :focus-visible { outline: 2px solid var(--jp-brand-color1); outline-offset: 2px; }

.dltriage-receipt .dltriage-body, .dltriage-status { font-size: var(--jp-ui-font-size1); line-height: 1.5; overflow-wrap: anywhere; }
.dltriage-status:not(:empty) { margin: 6px 0; }
.dltriage-reply { box-sizing: border-box; width: 100%; padding: 6px; border: 1px solid var(--jp-border-color1); border-radius: 4px; }
.dltriage-reply { background: var(--jp-layout-color0); color: inherit; font-family: var(--jp-code-font-family); resize: vertical; }
.dltriage-link { color: var(--jp-content-link-color); text-decoration: underline; cursor: pointer; opacity: 1 !important; }
.dltriage-patched .jp-InputArea-editor { border-left: 4px double var(--jp-success-color1); }
`;

export function addStyle(): void {
  document.head.append(Object.assign(document.createElement('style'), { textContent: STYLE }));
}
