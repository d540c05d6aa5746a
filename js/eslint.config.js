import js from "@eslint/js";
import globals from "globals";

// Users' text must stay text, so nothing may be parsed as markup.
const markup = ["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({ property }));
const preactMarkup = "Identifier[name=dangerouslySetInnerHTML]";

export default [
  js.configs.recommended,
  {
    languageOptions: { globals: globals.browser },
    rules: {
      eqeqeq: ["error", "smart"],
      "no-restricted-properties": ["error", ...markup],
      "no-restricted-syntax": ["error", preactMarkup],
    },
  },
];
