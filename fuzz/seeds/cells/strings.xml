<sst><si><t xml:space="preserve"> a&lt;_xD83D__xDE00_</t></si><si/><si><r><rPr><b/></rPr><t>é&#x41;</t></r></si></sst>
