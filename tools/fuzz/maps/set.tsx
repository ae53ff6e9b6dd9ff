<tileset name="set" tilewidth="10" tileheight="20" objectalignment="center" tilerendersize="grid" fillmode="preserve-aspect-fit">
<tileoffset x="1" y="2"/>
<tile id="1" type="Rock"><properties><property name="collides" type="bool" value="true"/></properties></tile>
<tile id="2"><image width="8" height="8"/><objectgroup>
<object x="0" y="0" width="4" height="2"/>
<object x="1" y="1" rotation="45"><polygon points="0,0 4,0 2,3"/></object>
</objectgroup></tile>
<tile id="4"><properties><property name="kind" value="hard"/></properties></tile>
</tileset>
