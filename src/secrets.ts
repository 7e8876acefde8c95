/** The variables that WhoTests itself takes credentials from. No child process needs them. */
const OWN_SECRETS =
  /^(GITHUB_TOKEN|GH_TOKEN|GITHUB_ENTERPRISE_TOKEN|GH_ENTERPRISE_TOKEN|OPENAI_API_KEY|WHOTESTS_KEY)$/i;

export function withoutOwnSecrets(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  return Object.fromEntries(Object.entries(env).filter(([name]) => !OWN_SECRETS.test(name)));
}
