/** Where the panel's login state comes from, for a host that does not keep it in `keyv.sqlite` or `auth.json`. */
export interface LegacyPanelSource {
  /** The panel's AUTH object as it is now. It is called for every check, so a logout counts at once. */
  read(): unknown | Promise<unknown>
}
